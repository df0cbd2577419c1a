"""Doors for other programs and for people: the HTTP server, the endpoint handler, the pages."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from structgen.serving.endpoint import EndpointHandler

__all__ = ["EndpointHandler"]

if not TYPE_CHECKING:  # loaded on first use, so that the other doors do not wait for it

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'structgen.serving' has no attribute {name!r}")
        from structgen.serving.endpoint import EndpointHandler

        return EndpointHandler
