"""One document a row: from CSV, TSV, Excel, JSON, JSON Lines and Parquet."""
