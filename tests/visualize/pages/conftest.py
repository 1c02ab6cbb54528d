"""A real Chromium, for the tests of the pages."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab serves a whole module, since a new one takes half a second."""
    return browser.new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page from a file. It must fetch nothing, and raise nothing."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error.stack),
        "request": lambda sent: sent.url.startswith("file:") or trouble.append(sent.url),
    }

    def visit(page, address="", size=(1280, 720)):
        path = page.save(tmp_path / f"page{len(list(tmp_path.iterdir()))}.html")
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(path.as_uri() + address)
        assert not trouble
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not trouble
