import re
import shutil

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from tests.web.server import LINKS, Server
from textgauge.web.server import create_app
from textgauge.web.settings import Settings

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def client(tmp_path, monkeypatch):
    """`client(**settings)` calls the application in this process, in an empty folder.

    It is signed in, unless the settings choose a token.
    """
    monkeypatch.chdir(tmp_path)

    def make(**given):
        settings = Settings(**given)
        headers = {} if settings.token else {"Authorization": f"Bearer {settings.own_token}"}
        return TestClient(create_app(settings), base_url="http://127.0.0.1:8000", headers=headers)

    return make


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """`serve(*flags, folder=None)` starts a real server, which lasts until the module's tests end."""
    started = []

    def start(*arguments, folder=None):
        started.append(Server(folder or tmp_path_factory.mktemp("server"), *arguments))
        return started[-1]

    yield start
    for server in started:
        server.kill()
    assert not [server.log for server in started if "Traceback" in server.log]


# Not for the whole session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a page in a profile of its own. A console error or markup that ran fails the test.

    The browser logs each refusal and each lost connection as an error; `expected` is a pattern for those that a test
    causes on purpose, such as "422". Only a page of stored data is opened signed in. A test that calls `page.route`
    needs `routed`: Chromium can miss a request if it starts to intercept only once the page is open.
    """
    opened, errors = [], []

    def open_page(url, *, phone=False, dark=False, expected=None, routed=False):
        size = _PHONE if phone else {"viewport": {"width": 1280, "height": 860}}
        page = browser.new_context(color_scheme="dark" if dark else "light", **size).new_page()

        def heard(message):
            excused = expected and re.search(f"Failed to load resource.*({expected})", message.text)
            if message.type == "error" and not excused:
                errors.append(message.text)

        page.on("console", heard)
        page.on("pageerror", lambda error: errors.append(str(error)))
        opened.append(page)
        if (stored := re.match(r"(http://[^/]+)/(datasets|runs|rate|feedback)\b", url)) and LINKS.get(stored[1]):
            page.request.get(LINKS[stored[1]], max_redirects=0)
        if routed:
            page.route("**/never", lambda route: route.abort())
        page.goto(url)
        return page

    yield open_page
    for page in opened:
        if not page.is_closed():
            if page.evaluate("'injected' in window || !!document.querySelector('img[src=x]')"):
                errors.append(f"{page.url}: a user's markup became part of the page")
            if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
                errors.append(f"{page.url}: the page is wider than the window")
        page.context.close()
    assert not errors
