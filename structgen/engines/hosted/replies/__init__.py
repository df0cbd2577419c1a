"""From what such an engine replies to a valid value."""
