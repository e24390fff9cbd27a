"""The report as its reader meets it, in a headless browser."""

import copy
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from gpu_topics import BERTopic
from tests.support.browser import HOSTILE, chromium, opened
from tests.support.themes import themed_documents

READY = "body[aria-busy=false]"
CHINESE = "火箭发射升空"


@pytest.fixture(scope="module")
def data():
    docs, embeddings, labels = themed_documents(900, range(6))
    docs[0] += f" {CHINESE}"
    docs[1] = HOSTILE
    return docs, embeddings, labels


@pytest.fixture(scope="module")
def model(data):
    return BERTopic(nr_topics=6, device="cpu", verbose=False).fit(*data[:2])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_page(browser, model, data, tmp_path_factory):
    docs, _, labels = data
    days = np.random.default_rng(0).integers(np.where(labels == 0, 250, 0), 365)
    path = model.report(
        tmp_path_factory.mktemp("report") / "report.html",
        docs,
        timestamps=pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D"),
        classes=[f"class {label}" for label in labels],
    )
    with opened(browser, path, READY) as page:
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    search(shared_page, "")
    shared_page.click("#zoom-reset")


def search(page, query):
    page.evaluate("window.before = document.querySelector('thead tr')")
    page.fill("#search", query)
    page.dispatch_event("#search", "input")
    page.evaluate(
        "async () => { while (before.isConnected) await new Promise(requestAnimationFrame) }"
    )


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def labels(page):
    """The map's labels, which must not overlap."""
    boxes = page.eval_on_selector_all("#labels span", "s => s.map(e => e.getBoundingClientRect())")
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])
    return {" ".join(text.split()) for text in texts(page, "#labels span")}


def coloured_points(page):
    """Those of the traces after the first, which is the grey ground."""
    return page.evaluate("map.data.slice(1).reduce((total, trace) => total + trace.x.length, 0)")


def point_at(page, selector):
    box = page.locator(selector).first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    return x, y


def name_of(model, topic, words=4):
    return ", ".join(word for word, _ in model.get_topic(topic)[:words])


def test_the_first_view_names_every_topic_and_warns_of_the_text(page, model):
    assert page.evaluate("map.data[0].type") == "scattergl"
    assert labels(page) == {name_of(model, topic, 3) for topic in range(6)}
    assert texts(page, "td.name")[:6] == [name_of(model, topic) for topic in range(6)]
    assert "900 documents" in page.text_content("#summary")
    assert page.text_content("#privacy") == "This file contains document text"


def test_search_finds_the_documents_that_hold_every_word(page, data):
    expected = sum("rocket" in doc and "moon" in doc for doc in data[0])
    search(page, "ROCKET moon")
    assert page.text_content("#found") == f"Found in {expected} of 900 documents"
    assert coloured_points(page) == expected
    page.click("tbody tr")
    assert set(texts(page, ".example mark")) == {"rocket", "moon"}
    search(page, CHINESE[2:4])
    assert coloured_points(page) == 1
    search(page, "(.*")
    assert coloured_points(page) == page.locator("tbody tr").count() == 0


def test_a_row_shows_its_topic_on_the_map_and_in_detail(page, model, data):
    topic = model.topics_[list(data[2]).index(0)]
    page.click(f"tbody tr:nth-child({topic + 1})")
    assert page.text_content("#details h2") == name_of(model, topic)
    assert coloured_points(page) == model.topic_sizes_[topic]
    assert texts(page, ".words span") == [word for word, _ in model.get_topic(topic)]
    assert texts(page, ".example") == model.get_representative_docs(topic)
    assert texts(page, "div.measure")[0].startswith("class 0")
    assert "Rising" in page.text_content("#details")
    assert page.locator("#trend .bars .point").count() > 10

    page.click("#details section:has(h3:text('Splits into')) button")
    assert page.text_content("#details p") == "Subtopic"
    page.click("#details section:has(h3:text('Part of')) button")
    assert page.text_content("tr[aria-current=true] .name") == name_of(model, topic)


def test_a_label_on_the_map_chooses_its_row(page):
    label = " ".join(texts(page, "#labels span")[0].split())
    page.mouse.click(*point_at(page, "#labels span"))
    assert page.text_content("tr[aria-current=true] .name").startswith(label)


def test_zooming_in_gives_finer_labels(page):
    coarse = labels(page)
    point_at(page, "#labels span")
    for _ in range(40):
        page.mouse.wheel(0, -200)
        if fine := labels(page) - coarse:
            break
    assert fine
    page.wait_for_timeout(300)  # Plotly ends a zoom some time after the last turn of the wheel
    page.click("#zoom-reset")
    assert labels(page) == coarse


def test_headings_sort_the_table(page, model, data):
    names = [name_of(model, topic) for topic in range(6)]
    page.click("#sort-name")
    assert texts(page, "td.name")[:6] == sorted(names)
    page.click("#sort-name")
    assert texts(page, "td.name")[:6] == sorted(names, reverse=True)
    page.click("#sort-trend")
    assert texts(page, "td.name")[0] == names[model.topics_[list(data[2]).index(0)]]
    page.click("#sort-size")
    assert texts(page, "td.name")[:6] == names


def test_hostile_text_stays_text_and_the_map_works_without_webgl(browser, model, data, tmp_path):
    model = copy.copy(model)
    model.set_topic_labels({topic: HOSTILE for topic in set(model.topics_)})
    path = model.report(tmp_path / "r.html", data[0], classes=[HOSTILE] * 900, title=HOSTILE)
    with opened(browser, path, READY, has_webgl=False) as page:
        assert page.locator("#map .point").count() == 900
        assert page.title() == page.text_content("h1") == page.text_content("td.name") == HOSTILE
        search(page, "onerror")
        x, y = point_at(page, "#map .trace:last-child .point")
        page.wait_for_selector("#tooltip")
        assert texts(page, "#tooltip p") == [HOSTILE, HOSTILE]
        page.mouse.click(x, y)
        assert page.text_content(".example") == page.text_content("#details h2") == HOSTILE
        assert HOSTILE.startswith(page.text_content("div.measure span"))
        assert page.locator("img, a, b").count() == 0


def test_without_text_topics_are_still_searched(browser, model, data, tmp_path):
    path = model.report(tmp_path / "r.html", data[0], include_text=False)
    with opened(browser, path, READY, has_webgl=False) as page:
        assert page.text_content("#privacy") == "This file contains no document text"
        search(page, model.get_topic(2)[0][0])
        page.click("tbody tr")
        assert page.text_content("#details h2") == name_of(model, 2)
        assert page.locator(".example").count() == 0


def test_the_policy_refuses_connections(browser, model, data, tmp_path):
    page = browser.new_page(offline=True)
    page.goto(model.report(tmp_path / "r.html", data[0]).as_uri())
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    page.close()
