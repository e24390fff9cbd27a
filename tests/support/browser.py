"""Opens local files in the Chromium on PATH, and fails on any error or request."""

import shutil
from contextlib import contextmanager

import pytest

HOSTILE = (
    "</script><script>window.hit=1</script><img src=x onerror='window.hit=1'>"
    '<b>x</b><a href="x">y</a><!-- &lt; $a$ ${title} %{x} \\u003c'
)
NO_WEBGL = """
const { getContext } = HTMLCanvasElement.prototype;
HTMLCanvasElement.prototype.getContext = function (kind, ...options) {
  return kind.includes("webgl") ? null : getContext.call(this, kind, ...options);
};
"""


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, ready, has_webgl=True):
    """The page, once an element matches `ready`."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    if not has_webgl:
        page.add_init_script(NO_WEBGL)
    page.goto(path.as_uri())
    page.wait_for_selector(ready, state="attached")
    yield page
    assert page.evaluate("window.hit") is None
    page.close()
    assert errors == []
    assert requests == [path.as_uri()]
