"""The map agrees with the table and the details, under a mouse and under fingers."""

import math
import re

import numpy as np
import pytest

from tests.support.report import list_documents, squeeze

CHILDREN = "#details section:has(h3:text('inside')) bdi"


def read_color(reader, selector):
    style = reader.page.get_attribute(selector, "style")
    return [int(part) for part in re.findall(r"\d+", style)]


def is_in_view(reader):
    """The opened document's ring is on the map, with nothing over it."""
    reader.settle()
    script = "([x, y]) => document.elementFromPoint(x, y)?.id"
    return reader.page.evaluate(script, reader.middle("#ring")) == "map"


@pytest.mark.parametrize("level", range(3))
def test_the_labels_are_the_rows_of_the_table(reader, level):
    reader.page.select_option("#level", index=level)
    assert len(reader.labels()) >= 3
    assert reader.labels() <= squeeze(reader.column("title").values())
    assert not reader.labels(".finer")


@pytest.mark.parametrize("key", ["g0", "0"])
def test_finer_labels_look_different_and_are_the_listed_children(reader, key):
    reader.visit(topic=key)
    assert reader.labels("span:not(.finer)") == squeeze([reader.text("#heading")])
    assert reader.labels(".finer") and reader.labels(".finer") <= squeeze(reader.texts(CHILDREN))
    assert reader.text("tr[aria-selected=true] .title") == reader.text("#heading")
    script = "labels => labels.map(label => getComputedStyle(label).fontStyle)"
    assert set(reader.page.eval_on_selector_all("#labels span", script)) == {"normal", "italic"}


@pytest.mark.parametrize(
    "fields", [{"open": "g0"}, {"topic": "g0", "open": "g0"}, {"level": "topics"}]
)
def test_a_row_has_the_colour_of_its_dots(reader, fields):
    for topic, rows in list_documents().query("group == 0").groupby("topic"):
        drawn = reader.color_at(*reader.look_at(rows.index[-1], 5, **fields))
        colors = {key: read_color(reader, f"#row-{key} .dot") for key in reader.counts()}
        nearest = min(colors.values(), key=lambda color: math.dist(color, drawn))
        assert nearest == colors[str(topic)]


def test_a_click_on_a_finer_label_opens_its_row_at_the_same_level(reader):
    reader.page.mouse.move(*reader.middle("#labels span"))
    reader.page.mouse.wheel(0, -400)
    reader.page.wait_for_selector("#labels .finer")
    label, box, dots = reader.text("#labels .finer"), reader.box("#labels .finer"), reader.dots()
    places = [box["x"], box["y"]] + np.random.default_rng(0).uniform(0.1, 0.9, (50, 2)) * [
        box["width"],
        box["height"],
    ]
    clear = max(places, key=lambda place: np.hypot(*(dots - place).to_numpy().T).min())
    reader.page.mouse.click(*clear)
    assert squeeze([reader.text("tr[aria-selected=true] .title")]) == squeeze([label])
    assert reader.page.input_value("#level") == "3 groups" and "row" not in reader.address()


def test_a_dot_under_a_label_opens_the_document_of_the_tooltip(reader):
    reader.page.click("#zoom-out")
    reader.page.click("#zoom-in")
    dots, middle = reader.dots(), reader.middle("#labels span")
    nearest = dots.iloc[np.hypot(*(dots - list(middle)).to_numpy().T).argmin()]
    assert abs(nearest.x - middle[0]) < reader.box("#labels span")["width"] / 2
    assert abs(nearest.y - middle[1]) < reader.box("#labels span")["height"] / 2
    reader.page.mouse.move(*nearest)
    name, text, _ = reader.texts("#tooltip p")
    reader.page.mouse.click(*nearest)
    assert (reader.text("#heading"), reader.text("#document .text")) == (name, text)
    document = list_documents().loc[int(reader.address()["row"])]
    assert (document.text, reader.names[str(document.topic)]) == (text, name)


@pytest.mark.parametrize("width", [1280, 1000, 600])
def test_a_dot_near_the_edge_stays_in_view(reader, width):
    reader.page.set_viewport_size({"width": width, "height": 720})
    reader.page.mouse.click(*reader.look_at(100, 5, right=reader.box("#map")["width"] / 2 - 6))
    document = list_documents().loc[100]
    assert reader.text("#document .text") == document.text
    assert reader.text("#document .facts").startswith(str(document.date.date()))
    assert is_in_view(reader)


def test_a_tap_opens_a_document_and_a_pinch_zooms(open_report, report_path):
    reader = open_report(report_path, size=(420, 900), has_touch=True)
    x, y = reader.look_at(100, 1)
    fingers = reader.page.context.new_cdp_session(reader.page)
    for kind, gap in [("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", 0)]:
        touches = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    assert float(reader.address()["map"].split("_")[2]) == pytest.approx(3, rel=0.01)
    assert reader.dots().loc[100].tolist() == pytest.approx([x, y], abs=3)
    assert reader.page.is_hidden("#details")
    reader.page.touchscreen.tap(x + 5, y + 5)
    assert reader.text("#document .text") == list_documents().text[100]
    assert is_in_view(reader)


@pytest.mark.parametrize(("coloring", "column"), [("measure", "stars"), ("time", "week")])
def test_dots_are_coloured_by_outcome_or_by_time(reader, coloring, column):
    values = list_documents()[column]
    for row, end in [(values.idxmin(), "first"), (values.idxmax(), "last")]:
        place = reader.look_at(row, 5, colour=coloring)
        wanted = read_color(reader, f"#legend i:{end}-of-type")
        assert reader.color_at(*place) == pytest.approx(wanted, abs=3)
