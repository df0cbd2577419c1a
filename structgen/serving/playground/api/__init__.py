"""The API's page: Swagger UI, which gets the key as the playground does."""

from __future__ import annotations

from functools import cache

from structgen.pages.assembly import assemble
from structgen.serving.playground import client

# A browser asks for these without the key. They are Swagger UI's own, as anyone can download them.
LINKED_FILES = ("/static-offline-docs/swagger-ui-bundle.js", "/static-offline-docs/swagger-ui.css")


@cache
def api_page() -> str:
    return assemble(__name__, "structgen API", None, client=client.__name__, links_files=True)
