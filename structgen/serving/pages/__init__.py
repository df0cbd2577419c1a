"""The review page and the playground: each one HTML file, put together from `assets/`."""
