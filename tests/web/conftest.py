import os
import subprocess

import pytest
from playwright.async_api import expect

from tests.web.support import PATIENCE_MS, QUIET, chromium_program, tab, visiting

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
async def visitor(greenroom):
    async with visiting(greenroom) as visitor:
        yield visitor


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The address of one browser, which outlives each test's event loop."""
    profile = tmp_path_factory.mktemp("chromium")
    command = [chromium_program(), "--headless", *QUIET, "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        address = next(line.split()[-1] for line in browser.stderr if line.startswith("DevTools listening"))
        browser.stderr.close()
        yield address
        browser.terminate()


@pytest.fixture
async def page(chromium, visitor):
    async with tab(chromium, visitor.console.guard.new_link()) as page:
        yield page
