"""Chromium, for the tests of our pages."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched_page(browser):
    """A page that fails the test if its script fails, or if it asks for anything beyond this machine."""
    context, faults = browser.new_context(), []
    page, own = context.new_page(), ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    context.close()
    assert not faults


def assert_accessible(page):
    """By axe's rules, on a desktop in light mode and on a phone in dark mode."""
    page.evaluate(AXE_SCRIPT)
    for scheme, width in ("dark", 375), ("light", 1280):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert not [(one["id"], [node["target"] for node in one["nodes"]]) for one in violations]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
