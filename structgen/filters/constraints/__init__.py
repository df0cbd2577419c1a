"""One sequence under all of its filters: what may come next, and how it is closed."""
