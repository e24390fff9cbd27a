"""A large corpus gives a small file that opens soon, and whose counts are still exact."""

import time

import numpy as np
import pandas as pd
import pytest

from gpu_topics.analysis.plots.layout import MAP_POINTS
from gpu_topics.corpus import as_texts
from tests.support.invented_topics import invented_model


def write_report(path, count):
    """Chinese texts that must be cut, 2,000 topics, and columns that hardly compress."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0x4E00, 0x9000, (1000, 150)).tolist()
    pool = as_texts(["".join(map(chr, row)) + "<" * 20 for row in codes])
    texts = pool.take(np.arange(count) % len(pool))
    model, embeddings = invented_model(texts, 2000, 3000)
    table = pd.DataFrame(
        {
            "timestamps": pd.to_datetime(rng.integers(18_000, 19_800, count), unit="D"),
            "classes": rng.integers(99, size=count),
            "outcome": rng.normal(size=count),
        }
    )
    model.report(path, texts, embeddings=embeddings, **table)
    return table.assign(topic=model.topics_)


def test_filters_count_every_document_where_the_map_is_a_sample(open_report, tmp_path):
    path = tmp_path / "report.html"
    table = write_report(path, 60_000)
    assert path.stat().st_size < 25e6
    reader = open_report(path, "#level=topics&class=7&from=2021-01")
    points, level = reader.content["points"], reader.content["levels"][1]
    assert len(points["x"]) == MAP_POINTS
    assert len({level["nodeOfLeaf"][leaf] for leaf in points["leaf"][:MAP_POINTS]}) == 2001
    assert max(map(len, points["text"])) == reader.content["textLimit"] + 1

    kept = table.query("classes == 7 and timestamps >= '2021-01-01'")
    assert reader.text("#found") == f"{len(kept)} of 60,000 documents"
    sizes = kept.topic.value_counts()
    assert all(count == sizes[int(topic)] for topic, count in reader.counts().items())
    assert f"{kept.index.isin(points['row']).sum()} of {len(kept)} " in reader.text("#download")
    reader.page.focus("#row-all")
    reader.page.keyboard.press("End")
    assert len(reader.counts()) == len(sizes)


@pytest.mark.slow
def test_a_million_documents_take_under_25_mb_and_3_seconds(browser, tmp_path):
    path = tmp_path / "report.html"
    write_report(path, 1_000_000)
    page = browser.new_page(offline=True)
    started = time.perf_counter()
    page.goto(path.as_uri())
    page.click("tbody tr:nth-child(2)")
    page.wait_for_selector(".card")
    seconds = time.perf_counter() - started
    page.close()
    print(f"{path.stat().st_size / 1e6:.1f} MB; a group's documents are open after {seconds:.1f} s")
    assert path.stat().st_size < 25e6 and seconds < 3
