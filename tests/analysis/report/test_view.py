"""The view is in the address, and nothing but the reader changes it."""

from urllib.parse import urlencode

import pytest


def describe_page(reader):
    reader.settle()
    menus = reader.page.eval_on_selector_all("select, #search", "all => all.map(one => one.value)")
    hidden = reader.page.is_hidden("#details")
    return menus, reader.text("table"), hidden or reader.text("#details"), reader.labels()


def test_back_reload_and_a_shared_link_restore_the_view(reader, open_report, report_path):
    steps = [
        lambda: reader.page.select_option("#level", "8 topics"),
        lambda: reader.page.click("#sort-name"),
        lambda: reader.page.click("#row-2"),
        lambda: reader.search("today"),
        lambda: reader.page.select_option("#class", "uk"),
        lambda: reader.page.select_option("#to", index=8),
        lambda: reader.page.select_option("#coloring", "Time"),
        lambda: reader.page.click(".card button"),
    ]
    seen = []
    for step in steps:
        seen.append(describe_page(reader))
        step()
    reader.page.click("#zoom-out")
    last, address = describe_page(reader), reader.address()
    assert describe_page(open_report(report_path, f"#{urlencode(address)}")) == last
    reader.page.reload()
    reader.page.wait_for_selector("#document")
    assert describe_page(reader) == last
    for earlier in reversed(seen):
        reader.page.go_back()
        assert describe_page(reader) == earlier


def test_a_search_and_a_new_size_of_window_keep_the_view(reader):
    reader.page.click("#sort-name")
    reader.page.click("#row-g1")
    reader.page.click("#zoom-in")
    before, address = describe_page(reader), reader.address()
    assert {"sort", "topic", "map"} <= set(address)
    reader.search("today")
    reader.search("")
    for width in (700, 1280):
        reader.page.set_viewport_size({"width": width, "height": 720})
        assert reader.address() == address
    assert describe_page(reader) == before


@pytest.mark.parametrize(
    "fields",
    [
        {"topic": "999", "level": "none", "row": "x", "class": "mars", "open": "_a_"},
        {"map": "1_2_0", "sort": "constructor", "colour": "red", "from": "1", "compare": "?"},
    ],
)
def test_an_address_that_cannot_be_read_gives_the_first_view(reader, fields):
    first = describe_page(reader)
    reader.visit(**fields)
    assert describe_page(reader) == first
