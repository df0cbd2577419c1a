"""Real Chromium, started on first use."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cache

_running = ExitStack()


@cache
def chromium():
    """The one on PATH, or else the one that `playwright install chromium` has fetched."""
    from playwright.sync_api import sync_playwright

    playwright = _running.enter_context(sync_playwright())
    # The headless shell has no windows to set up, and opens a profile several times faster.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    return _running.enter_context(playwright.chromium.launch(executable_path=path))


def close_chromium():
    """Until then Playwright keeps an event loop running, beside which `asyncio.run` fails."""
    _running.close()
    chromium.cache_clear()


@contextmanager
def browsing(**options):
    """A profile with empty storage. A script's error or a broken policy fails the test."""
    faults = []

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with chromium().new_context(
        **{"viewport": {"width": 1280, "height": 760}} | options
    ) as profile:
        profile.set_default_timeout(20_000)
        profile.on("weberror", lambda fault: faults.append(fault.error.stack))
        profile.on("console", on_console)
        yield profile
    assert not faults, faults
