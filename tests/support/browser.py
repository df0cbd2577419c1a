"""Real Chromium, started on first use."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cache

_running = ExitStack()


@cache
def _playwright():
    from playwright.sync_api import sync_playwright

    return _running.enter_context(sync_playwright())


def expect(locator):
    """Playwright's, which only the heavy tests have."""
    from playwright.sync_api import expect

    return expect(locator)


def _program():
    """The one on PATH, or else the one that `playwright install chromium` has fetched."""
    # The headless shell has no windows to set up, and opens a profile several times faster.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@cache
def chromium():
    return _running.enter_context(_playwright().chromium.launch(executable_path=_program()))


@contextmanager
def lasting_chromium(profile):
    """A tab in one run of the browser, with the profile in that folder."""
    launch = _playwright().chromium.launch_persistent_context
    with launch(profile, executable_path=_program()) as running:
        yield running.new_page()


def close_chromium():
    """Until then Playwright keeps an event loop running, beside which `asyncio.run` fails."""
    _running.close()
    chromium.cache_clear()
    _playwright.cache_clear()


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
        profile.on(
            "weberror", lambda fault: faults.append(fault.error.stack or fault.error.message)
        )
        profile.on("console", on_console)
        yield profile
    assert not faults, faults
