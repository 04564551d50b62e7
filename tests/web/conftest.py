import shutil
import threading
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from aggregator.store import open_store
from tests.conftest import unavailable
from tickertone.web.app import create_app
from tickertone.web.server import listen, serve_dashboard
from tickertone_core.settings import Settings

_NO_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def file_store(tmp_path):
    with open_store(Settings(store=str(tmp_path / "web.db"))) as store:
        yield store


@pytest.fixture
def client_for():
    with ExitStack() as stack:
        yield lambda store, **settings: stack.enter_context(
            TestClient(create_app(store, Settings(**settings)), "http://localhost")
        )


@pytest.fixture
def address(file_store):
    """The real server, over `file_store`."""
    settings, stop = Settings(port=0), threading.Event()
    listener = listen(settings)
    server = threading.Thread(target=serve_dashboard, args=(file_store, settings, stop, listener))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    server.start()
    yield url
    stop.set()
    server.join()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        unavailable("Chromium is not on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_NO_NETWORK)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, injected markup or a request to another site."""
    page, problems = browser.new_page(), []
    own = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    yield page
    assert page.locator("img[src=x], a[*|href='/x']").count() == 0
    assert page.evaluate("window.ran") is None
    page.close()
    assert problems == []
