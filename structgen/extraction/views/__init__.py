"""A result beside its document, for people to look at."""
