"""Runs over many documents, and their outputs, which a later run can go on with."""
