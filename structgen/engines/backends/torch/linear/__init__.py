"""Linear layers for the CPU, with their weights laid out once."""
