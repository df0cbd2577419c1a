"""The server behind `structgen serve`. Only `limits` can be imported without the extra."""
