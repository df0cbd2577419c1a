"""Excel workbooks: a sheet of documents, and one for each list of objects."""
