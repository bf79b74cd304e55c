"""Starts flatsat with its console, and opens that in Chromium.

FLATSAT_BINARY names the binary, and FLATSAT_BROWSER a Chromium that is not on PATH as `chromium`.
"""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60
"""Seconds. Only a hang takes this long."""

expect.set_options(timeout=PATIENCE * 1000)


def program(variable, default):
    name = os.environ.get(variable, default)
    return os.path.abspath(shutil.which(name) or pytest.fail(f"{name} was not found; set {variable}"))


class Flatsat:
    """A running `flatsat`, with its standard output and error in one file."""

    def __init__(self, command, folder, log):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0
            )

    def output(self):
        return self.log.read_text()

    @property
    def url(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            is_over = self.process.poll() is not None or time.monotonic() > deadline
            if found := re.search(r"console on (http://\S+)\s", self.output()):
                return found[1]
            assert not is_over, f"no console was opened:\n{self.output()}"
            time.sleep(0.02)

    def wait(self):
        """The exit status."""
        return self.process.wait(PATIENCE)

    def kill(self):
        """Ends it and the nodes that it spawned."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@pytest.fixture(scope="session")
def binary():
    return program("FLATSAT_BINARY", "flatsat")


@pytest.fixture
def run_flatsat(binary, tmp_path):
    """Runs `flatsat ARGUMENTS` to its end in tmp_path."""
    return lambda *arguments, check=True: subprocess.run(
        [binary, *arguments], cwd=tmp_path, check=check, timeout=PATIENCE, capture_output=True, text=True
    )


@pytest.fixture
def start(binary, tmp_path):
    """Starts `flatsat ARGUMENTS` in tmp_path, and ends it after the test."""
    started = []

    def start(*arguments):
        started.append(Flatsat([binary, *arguments], tmp_path, tmp_path / f"flatsat-{len(started)}.log"))
        return started[-1]

    yield start
    for flatsat in started:
        flatsat.kill()
        print(flatsat.output())


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = program("FLATSAT_BROWSER", "chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page on which an uncaught error or a breach of the content security policy fails the test."""
    faults = []
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.set_default_timeout(PATIENCE * 1000)
    context.on("weberror", lambda error: faults.append(error.error.stack or error.error.message))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield context.new_page()
    context.close()
    assert not faults


@pytest.fixture
def console(start, page):
    """Starts `flatsat ARGUMENTS --console` and opens it in `page`, on the tab `tab` if one is named."""

    def console(*arguments, tab=None):
        flatsat = start(*arguments, "--console")
        page.goto(flatsat.url)
        if tab:
            page.get_by_role("tab", name=tab).click()
        return flatsat

    return console
