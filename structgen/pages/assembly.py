"""One page from a folder of assets, the shared ones, and some data.

A page's scripts become one module, so each sees the others' top-level names. None of them does
anything until the page's own `start(data)` is called.
"""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
from importlib.resources import files

SHARED = "structgen.pages"

# In a script element "<" could end it, and UTF-8 cannot hold a lone surrogate.
_UNSAFE_IN_SCRIPT = re.compile("[<>&\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_START = 'start(JSON.parse(document.getElementById("data").textContent));\n'


def assemble(
    package: str, title: str, data: object, *, client: str | None = None, links_files: bool = False
) -> str:
    """`package` holds the page's own `assets` folder.

    `client` holds those that call the page's server; without it, the page can call nobody. With
    `links_files`, it may also load scripts and styles from that server.
    """
    packages = [each for each in (SHARED, client, package) if each]
    style, script, body = (
        "".join(assets(each, suffix) for each in packages) for suffix in (".css", ".js", ".html")
    )
    script += _START
    linked = " 'self'" * links_files
    policy = (
        f"default-src 'none'; script-src {_hash(script)}{linked}; "
        f"style-src {_hash(style)}{linked}; img-src data:; base-uri 'none'; form-action 'none'"
    ) + "; connect-src 'self'" * bool(client)
    heading = html.escape(_UNPRINTABLE.sub("\ufffd", title))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
{body}
<script type="application/json" id="data">{_embedded(data)}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def assets(package: str, suffix: str) -> str:
    found = (files(package) / "assets").iterdir()
    chosen = sorted((file for file in found if file.name.endswith(suffix)), key=lambda f: f.name)
    return "".join(f"{file.read_text(encoding='utf-8')}\n" for file in chosen)


def _embedded(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return _UNSAFE_IN_SCRIPT.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
