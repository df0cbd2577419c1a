"""Doors for other programs and for people: the HTTP server, the endpoint handler, the pages."""
