"""One reader for each file format. `table` lists them."""
