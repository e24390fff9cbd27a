"""A small corpus with known answers, and a reader who works the report in a browser."""

import base64
import csv
import io
import json
import re
import zlib
from dataclasses import replace
from functools import cache
from itertools import combinations
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pandas as pd

from gpu_topics import BERTopic
from gpu_topics.runtime.device import Device
from gpu_topics.topics.editing.leaves import rearrange_levels
from gpu_topics.topics.result import number_by_size
from gpu_topics.topics.words.choice import WordSettings, describe
from tests.support.browser import HOSTILE
from tests.support.themes import THEMES, themed_documents

READY = "body[aria-busy=false]"
RISING, BURSTING, WORST, BEST, FADING = range(5)  # themes
FIRST_MONDAY = pd.Timestamp("2025-01-06")
# Half of the documents come in the first weeks, 18 of 35 weeks have none, and one has few.
VOLUMES = dict.fromkeys(range(4), 300) | dict.fromkeys([*range(4, 10), *range(29, 35)], 100)
THIN_WEEK, BURST_WEEK, BLANKS = 20, 7, 196
OUTLIER_ROWS = range(150, 2400, 125)
ODD_TEXTS = [
    "rice fields",
    "Rice's harvest",
    "priced at two prices",
    "crude oil",
    "oil, not crude",
    "Crude\noil; companies and boxes",
    "one company, a box, the news",
    "a new C++ and U.S. e-mail",
    "送餐太慢了",
    "太慢，送餐员用iPhone手机 😀",
    "=1+1",
    '@home, "quoted"',
    HOSTILE,
]


@cache
def make_corpus():
    """A table of text, theme, date, places and stars, and the embeddings."""
    rng = np.random.default_rng(0)
    weeks = np.append(np.repeat(list(VOLUMES), list(VOLUMES.values())), [THIN_WEEK] * 6)
    odds = np.ones((len(weeks), len(THEMES)))
    odds[:, RISING] = np.where(weeks > THIN_WEEK, 3, 1)
    odds[:, FADING] = np.where(weeks > THIN_WEEK, 0.1, 1)
    odds[weeks == BURST_WEEK, BURSTING] = 8
    themes = (odds * rng.exponential(size=odds.shape) ** -1).argmax(axis=1)
    pool = themed_documents(8 * 600, range(8))
    picks = np.argsort(pool.labels, kind="stable").reshape(8, -1)[
        themes, pd.Series(themes).groupby(themes).cumcount()
    ]
    stars = rng.integers(2, 5, len(weeks)) + 1 * (themes == BEST) - 1 * (themes == WORST)
    table = pd.DataFrame(
        {
            "text": [*ODD_TEXTS, *np.array(pool.docs)[picks[len(ODD_TEXTS) :]]],
            "theme": themes,
            "date": FIRST_MONDAY + pd.to_timedelta(7 * weeks + rng.integers(2, 5, len(weeks)), "D"),
            "places": [
                [["usa"], ["usa", "uk"], ["japan"], []][at] for at in rng.integers(0, 4, len(weeks))
            ],
            "stars": np.where(rng.random(len(weeks)) < 0.05, np.nan, stars),
        }
    )
    late = FIRST_MONDAY + pd.Timedelta(weeks=34, days=6)
    blanks = pd.DataFrame({"text": [" "] * BLANKS, "theme": -1, "date": late, "stars": 1.0})
    embeddings = pool.embeddings[np.append(picks, picks[:BLANKS])]
    table = pd.concat([table, blanks], ignore_index=True)
    table.loc[OUTLIER_ROWS, "theme"] = -1
    return table, embeddings


@cache
def fit_model():
    """A topic for each theme, each of two subtopics or more, in three groups."""
    table, embeddings = make_corpus()
    halves = np.where(table.theme < 0, 99, 2 * table.theme + np.arange(len(table)) % 2)
    model = BERTopic(device="cpu", verbose=False).fit(table.text, embeddings, y=halves)
    model.delete_topics([model.topics_[OUTLIER_ROWS[0]]])
    topics = model.result_
    themes = table.theme.groupby(topics.leaf_of_row).first().to_numpy()
    ids = number_by_size(themes[1:], topics.leaves.sizes)
    topics = rearrange_levels(replace(topics, topic_of_leaf=ids), np.where(ids < 0, -1, ids % 3))
    topics = describe(topics, WordSettings(), Device())
    return model._with_state(replace(model._fitted, topics=topics))


@cache
def list_documents():
    """The rows that are not blank, with their topic, group and week."""
    table, model = make_corpus()[0], fit_model()
    weeks = (table.date - FIRST_MONDAY).dt.days // 7
    return table.assign(topic=model.topics_, group=model.groups_, week=weeks)[:-BLANKS]


def topic_of(theme):
    return int(list_documents().query("theme == @theme").topic.iloc[0])


def name_week(week):
    return str((FIRST_MONDAY + pd.Timedelta(weeks=week)).date())


def read_content(path):
    return json.loads(
        re.search(r'type="application/json">([^<]*)</script>', path.read_text("utf-8"))[1]
    )


def unpack(column):
    return np.frombuffer(
        zlib.decompress(base64.b64decode(column["data"])), column["type"][:-5].lower()
    )


class Reader:
    """Knows the page only by what it shows, by its address and by the content of its file."""

    def __init__(self, page, path):
        self.page, self.content = page, read_content(path)
        self.names = {node["key"]: node["name"] for node in self.content["nodes"]}

    def settle(self):
        self.page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def visit(self, **fields):
        self.page.evaluate("address => { location.hash = address }", urlencode(fields))
        self.settle()

    def address(self):
        self.page.wait_for_timeout(200)  # a zoom is written when it has ended
        return dict(parse_qsl(self.page.evaluate("location.hash")[1:]))

    def search(self, query):
        self.page.fill("#search", query)
        self.page.evaluate(
            """async query => {
                const read = () => new URLSearchParams(location.hash.slice(1)).get("search");
                while ((read() ?? "") !== query) await new Promise(requestAnimationFrame);
            }""",
            query,
        )

    def text(self, selector):
        return self.page.text_content(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def box(self, selector):
        return self.page.locator(selector).first.bounding_box()

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def column(self, name):
        """The table's cells by the key of their row, in order, without the row of all documents."""
        script = "cells => cells.map(cell => [cell.closest('tr').id.slice(4), cell.textContent])"
        return dict(self.page.eval_on_selector_all(f"tbody .{name}", script)[1:])

    def counts(self, name="size"):
        return {key: int(text.replace(",", "")) for key, text in self.column(name).items()}

    def labels(self, selector="span"):
        """The map's labels without their white space. None may cover another."""
        self.settle()
        script = "labels => labels.map(label => label.getBoundingClientRect())"
        for a, b in combinations(self.page.eval_on_selector_all("#labels span", script), 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])
        return squeeze(self.texts(f"#labels {selector}"))

    def dots(self):
        """Where each row's dot is in the window. The address must hold a camera."""
        x, y, scale = map(float, self.address()["map"].split("_"))
        points, (left, top) = self.content["points"], self.middle("#map")
        places = {
            "x": left + (np.array(points["x"]) - x) * scale,
            "y": top - (np.array(points["y"]) - y) * scale,
        }
        return pd.DataFrame(places, points["row"])

    def look_at(self, row, scale=1, right=0, **fields):
        """Puts the row's dot this many pixels right of the middle of the map."""
        points = self.content["points"]
        at = points["row"].index(row)
        self.visit(map=f"{points['x'][at] - right / scale}_{points['y'][at]}_{scale}", **fields)
        x, y = self.middle("#map")
        return x + right, y

    def color_at(self, x, y):
        self.settle()
        script = """(map, [x, y]) => {
            const corner = map.getBoundingClientRect();
            return [...map.getContext("2d").getImageData(x - corner.x, y - corner.y, 1, 1).data];
        }"""
        return self.page.eval_on_selector("#map", script, [x, y])[:3]

    def download(self):
        with self.page.expect_download() as started:
            self.page.click("#download")
        text = started.value.path().read_bytes().decode()
        assert text.startswith("\ufeff")
        return pd.DataFrame(csv.DictReader(io.StringIO(text[1:], newline="")))


def squeeze(texts):
    return {"".join(text.split()) for text in texts}
