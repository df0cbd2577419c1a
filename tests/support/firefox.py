"""Real Firefox, driven over Marionette. Playwright can drive only a build of its own."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

_OFF = """
    app.normandy.enabled app.update.auto app.update.enabled browser.newtabpage.enabled
    browser.region.update.enabled browser.safebrowsing.downloads.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled browser.search.update
    datareporting.healthreport.uploadEnabled datareporting.policy.dataSubmissionEnabled
    datareporting.usage.uploadEnabled dom.push.connection.enabled extensions.getAddons.cache.enabled
    extensions.systemAddon.update.enabled extensions.update.enabled media.gmp-manager.updateEnabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    remote.prefs.recommended toolkit.telemetry.enabled toolkit.telemetry.unified
"""
# What Firefox recommends for automation would give all files one storage, as no user has it.
_PREFERENCES = dict.fromkeys(_OFF.split(), False) | {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
_KEYS = {"Control": "\ue009", "Enter": "\ue007", "ArrowDown": "\ue015"}


class Firefox:
    """The few calls of a Playwright page that a test needs of both browsers."""

    def __init__(self, stream):
        self._stream = stream
        self.keyboard = self
        self._receive()
        self.call("WebDriver:NewSession")

    def call(self, command, **arguments):
        message = json.dumps([0, 1, command, arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        size = b""
        while (byte := self._stream.read(1)).isdigit():
            size += byte
        return json.loads(self._stream.read(int(size)))

    def goto(self, url):
        self.call("WebDriver:Navigate", url=url)

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def click(self, selector):
        found = self.call("WebDriver:FindElement", using="css selector", value=selector)
        self.call("WebDriver:ElementClick", id=next(iter(found["value"].values())))

    def press(self, chord):
        keys = [_KEYS.get(key, key) for key in chord.split("+")]
        strokes = [{"type": "keyDown", "value": key} for key in keys]
        strokes += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.call(
            "WebDriver:PerformActions", actions=[{"type": "key", "id": "k", "actions": strokes}]
        )


@contextmanager
def firefox(profile):
    """One run of the browser, with the profile in that folder."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Install Firefox, as with `apt-get install firefox-esr`."
    profile.mkdir(exist_ok=True)
    lines = (f'user_pref("{name}", {json.dumps(it)});\n' for name, it in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    port = profile / "MarionetteActivePort"
    port.unlink(missing_ok=True)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    offline = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
    with subprocess.Popen(command, env=os.environ | offline | {"HOME": str(profile)}) as process:
        try:
            deadline = time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox ended at its start."
                assert time.monotonic() < deadline, "Firefox did not start."
                time.sleep(0.05)
            address = ("127.0.0.1", int(port.read_text()))
            with socket.create_connection(address, 120) as line, line.makefile("rwb") as stream:
                browser = Firefox(stream)
                yield browser
                browser.call("Marionette:Quit")
            process.wait(120)
        finally:
            process.kill()
