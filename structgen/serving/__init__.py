"""Doors for other programs: the HTTP server with its playground, and the endpoint handler."""

import lazy_loader

# The handler loads on first use, so that the command line does not wait for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
