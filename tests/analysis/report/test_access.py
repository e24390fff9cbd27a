"""The page with only a keyboard, in a narrow window, in the dark, and before a checker."""

from itertools import combinations

import pytest

from tests.support.report import list_documents, name_week


def tab_to(reader, selector, most):
    for _ in range(most):
        reader.page.keyboard.press("Tab")
        if reader.page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"{selector} is more than {most} tabs away")


def test_the_keyboard_reaches_a_topic_a_period_and_a_document(reader):
    press, documents = reader.page.keyboard.press, list_documents()
    reader.page.focus("#sort-trend")
    tab_to(reader, "tbody tr", 1)
    for key in ("Home", "ArrowDown", "ArrowRight", "ArrowDown", "Enter"):
        press(key)
    topic = int(reader.address()["topic"])
    assert topic == documents.query("group == 0").topic.min()
    assert reader.text(":focus") == reader.names[str(topic)]

    tab_to(reader, "#period-slider", 2)
    press("Home")
    press("ArrowRight")
    week = documents.query("week == 1").topic == topic
    assert (
        reader.text("#reading") == f"Week of {name_week(1)}: {week.mean():.0%}, {week.sum()} of 300"
    )
    tab_to(reader, ".card button", 4)
    press("Enter")
    assert reader.text(":focus .text") == documents.text[int(reader.address()["row"])]
    press("Escape")
    assert reader.page.is_hidden("#details")
    assert reader.page.get_attribute(":focus", "id") == f"row-{topic}"


def test_the_keyboard_works_the_map(reader):
    reader.look_at(100, 5, right=60)
    reader.page.focus("#map")
    for key in ("ArrowRight", "+", "Enter"):
        reader.page.keyboard.press(key)
    assert reader.address()["row"] == "100"


@pytest.mark.parametrize("width", [1280, 400])
def test_the_focus_is_never_on_something_hidden(reader, width):
    reader.page.set_viewport_size({"width": width, "height": 720})
    reader.visit(topic="0", open="g0_g1_g2_1_2_3")
    is_seen = """one => {
        const { x, y, width, height } = one.getClientRects()[0];
        const top = document.elementFromPoint(x + width / 2, y + height / 2);
        return one.contains(top) || one.parentElement === top;
    }"""
    reader.page.focus("#row-all")
    keys = iter(["End", *["ArrowUp"] * 20])
    while not reader.page.locator("#zoom-reset:focus").count():
        reader.page.keyboard.press(next(keys, "Tab"))
        assert reader.page.eval_on_selector(":focus", is_seen), reader.text(":focus")


@pytest.mark.parametrize("width", [400, 600, 830, 1000, 1280])
def test_the_layout_fits_the_window(reader, width):
    reader.page.set_viewport_size({"width": width, "height": 720})
    reader.page.click("#row-g0")
    assert 0 <= reader.box("#heading")["y"] < 680
    boxes = [reader.box(part) for part in ("#filters", "#topics", "#map", "#details")]
    assert reader.box("#map")["height"] > 200
    assert all(box["x"] + box["width"] <= width and box["width"] > 300 for box in boxes)
    for a, b in combinations(boxes, 2):
        overlaps = [
            min(a[at] + a[size], b[at] + b[size]) - max(a[at], b[at])
            for at, size in (("x", "width"), ("y", "height"))
        ]
        assert min(overlaps) < 1
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.tagName)"
    assert reader.page.eval_on_selector_all("html, #scroller, #details, td, th, .gauge", cut) == []
    assert reader.box("td.name")["width"] > 180


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 400)])
def test_a_checker_finds_no_fault_in_either_theme(reader, scheme, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    reader.page.emulate_media(color_scheme=scheme)
    reader.page.set_viewport_size({"width": width, "height": 720})
    paper = reader.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(paper[4:].split(",")[0]) < 60) == (scheme == "dark")
    for fields in ({}, {"topic": "0", "row": "100", "search": "today", "colour": "time"}):
        reader.visit(**fields)
        results = axe.run(reader.page)
        assert results.violations_count == 0, results.generate_report()
