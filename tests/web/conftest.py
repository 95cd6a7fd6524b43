import subprocess

import pytest
from playwright.async_api import async_playwright, expect

from tests.web.support import DESKTOP, chromium_command, visiting

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
async def visitor(greenroom):
    async with visiting(greenroom) as visitor:
        yield visitor


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The address of one browser, which outlives each test's event loop."""
    profile = tmp_path_factory.mktemp("chromium")
    command = [*chromium_command(), "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        address = next(line.split()[-1] for line in browser.stderr if line.startswith("DevTools listening"))
        browser.stderr.close()
        yield address
        browser.terminate()


@pytest.fixture
async def page(chromium, visitor):
    """A tab that has been let in. A script error, a breach of the policy or a request elsewhere fails the test."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        context = await browser.new_context(base_url=visitor.url, viewport=DESKTOP)
        context.set_default_timeout(PATIENCE_MS)
        await context.request.get(str(visitor.console.guard.new_link()), max_redirects=0)
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((visitor.url, "data:")) or faults.append(sent.url))
        yield page
        await context.close()
    assert not faults
