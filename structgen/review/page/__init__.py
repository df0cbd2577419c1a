"""The review page: one HTML file, put together from `assets/`."""
