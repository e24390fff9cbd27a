"""One browser, one report and one open page for all the tests of this folder."""

from contextlib import ExitStack

import pytest

from tests.support.browser import chromium, opened
from tests.support.report import READY, Reader, fit_model, make_corpus


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def report_path(tmp_path_factory):
    table, embeddings = make_corpus()
    return fit_model().report(
        tmp_path_factory.mktemp("report") / "report.html",
        table.text,
        embeddings=embeddings,
        timestamps=table.date,
        classes=table.places,
        outcome=table.stars,
    )


@pytest.fixture(scope="package")
def shared_reader(browser, report_path):
    with opened(browser, report_path, READY) as page:
        yield Reader(page, report_path)


@pytest.fixture
def reader(shared_reader):
    """At the first view."""
    shared_reader.page.set_viewport_size({"width": 1280, "height": 720})
    shared_reader.page.emulate_media(color_scheme="light")
    shared_reader.visit()
    return shared_reader


@pytest.fixture
def open_report(browser):
    """Gives a reader a page of their own."""
    with ExitStack() as stack:
        yield lambda path, *address, **options: Reader(
            stack.enter_context(opened(browser, path, READY, *address, **options)), path
        )
