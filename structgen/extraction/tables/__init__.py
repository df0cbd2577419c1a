"""A list of objects that stands in a table: its columns are mapped, and code takes the cells."""
