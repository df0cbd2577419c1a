"""From a file of results to the entries of a review page: each record with its document."""
