"""Opens the monitor in the system's Chromium."""

import shutil

import pytest

PATIENCE_MILLISECONDS = 90_000
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright  # Slow, and few tests need it.

    program = shutil.which("chromium")
    assert program, "tools/setup.sh test installs Chromium"
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


@pytest.fixture
def monitor(browser):
    """Opens a server's page. A script error or an outside request fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, timezone_id="UTC")
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    faults = []

    def open_page(server, place="", token=True):
        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(server.url):
                faults.append(request.url)

        def on_message(message):
            if "Content Security Policy" in message.text:
                faults.append(message.text)

        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", on_request)
        page.on("console", on_message)
        page.goto(f"{server.url}/#token={server.token}" if token else server.url)
        if place:
            page.goto(f"{server.url}/#/{place}")
        return page

    yield open_page
    context.close()
    assert not faults
