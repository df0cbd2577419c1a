"""Types and JSON Schemas: their normal form, their validation, and the built-in ones."""

import lazy_loader

# The names in __init__.pyi load on first use, because Pydantic is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
