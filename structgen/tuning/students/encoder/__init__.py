"""The encoder student: labels become spans and classes, and a text encoder learns them."""
