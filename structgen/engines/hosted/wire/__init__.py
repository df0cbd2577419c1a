"""The JSON Schema that is sent to an engine that takes no masks."""
