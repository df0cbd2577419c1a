"""Files of results, as `review` and `export` read them."""
