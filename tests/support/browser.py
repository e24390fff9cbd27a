"""Opens local files in the Chromium on PATH, and fails on any error or request."""

import shutil
from contextlib import contextmanager

import pytest

HOSTILE = (
    "</script><script>window.hit=1</script><img src=x onerror='window.hit=1'>"
    '<b>x</b><a href="x">y</a><!-- &lt; $a$ ${title} %{x} \\u003c'
)


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    flags = ["--enable-unsafe-swiftshader", "--disable-accelerated-2d-canvas", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, ready, fragment="", size=(1280, 720), **options):
    """The page, once an element matches `ready`. `options` are those of Playwright's pages."""
    viewport = {"width": size[0], "height": size[1]}
    page = browser.new_page(viewport=viewport, offline=True, **options)
    page.set_default_timeout(30_000)
    errors, requests = [], set()
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    page.goto(path.as_uri() + fragment)
    page.wait_for_selector(ready, state="attached")
    yield page
    assert page.evaluate("window.hit") is None
    page.close()
    assert errors == []
    assert requests == {path.as_uri()}
