"""Many pieces of work in flight at once, with their results in input order."""
