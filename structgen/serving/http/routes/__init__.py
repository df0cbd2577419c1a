"""One module for each job that a client can ask for, and one for the JSON of each."""
