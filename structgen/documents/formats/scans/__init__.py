"""Scans and photos: their text is recognised, and then laid out as a PDF's is."""
