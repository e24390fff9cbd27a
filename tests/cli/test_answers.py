import json

import numpy as np
import pandas as pd
import pytest

from gpu_topics import load
from gpu_topics.cli import main
from tests.support.themes import theme_words, themed_documents

OLD = themed_documents(300, range(3))
FIT = "fit old.csv --embeddings old.npy --out run --topics 3"


def write_reviews(stem, themed):
    rng = np.random.default_rng(0)
    days = np.where(themed.labels == 1, 17, rng.integers(1, 29, len(themed.docs)))
    columns = {
        "text": themed.docs,
        "day": [f"{day}-FEB-1987 15:15:40" for day in days],
        "verdict": np.where(themed.labels == 2, "bad", "good"),
    }
    pd.DataFrame(columns).to_csv(f"{stem}.csv", index=False)
    np.save(f"{stem}.npy", themed.embeddings)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_reviews("old", OLD)
    return tmp_path


def run(command):
    return main(command.split())


def is_about(text, theme):
    return bool(theme_words(theme) & set(text.split()))


def test_fit_writes_and_prints_drivers_and_bursts(folder, capsys):
    assert run(f"{FIT} --time-column day --outcome-column verdict --positive bad") == 0
    drivers, bursts = pd.read_csv("run/drivers.csv"), pd.read_csv("run/bursts.csv")
    expected = load("run/model").drivers(OLD.labels == 2)
    assert drivers.difference.to_numpy() == pytest.approx(expected.Difference, abs=1e-5)
    assert drivers.direction[0] == "higher" and is_about(drivers.example_1[0], 2)
    assert bursts[["start", "observed"]].to_numpy().tolist() == [["1987-02-17", 100]]
    assert is_about(bursts.example_3[0], 1)
    printed = capsys.readouterr().out
    assert "The share of 'bad' is 0.3333." in printed and "1987-02-17, 100 documents" in printed

    # Another run takes away the tables that no longer match, and only those.
    (folder / "run/surges.csv").write_text("tide,height\n")
    assert run(f"{FIT} --overwrite") == 0
    assert {path.stem for path in folder.glob("run/*.csv")} == {"documents", "topics", "surges"}


def test_update_reports_a_surge(capsys):
    write_reviews("new", themed_documents(90, [0] * 7 + [1, 2], seed=1))
    assert run(FIT) == 0
    assert run("update run new.csv --embeddings new.npy --out next --outcome-column verdict") == 0
    (surge,) = pd.read_csv("next/surges.csv").itertuples()
    assert (surge.observed, surge.expected) == (70, 30) and is_about(surge.example_1, 0)
    assert pd.read_csv("next/drivers.csv")["count"].sum() == 90
    assert "70 documents, 30.0 expected" in capsys.readouterr().out


def test_drift_sets_the_exit_status(capsys):
    write_reviews("same", themed_documents(150, range(3), seed=1))
    write_reviews("other", themed_documents(150, [0, 1, 2, 5], seed=1))
    assert run(FIT) == 0
    assert run("drift run same.csv --embeddings same.npy") == 0
    assert "No drift in 150 documents." in capsys.readouterr().out
    assert run("drift run other.csv --embeddings other.npy") == 3
    assert is_about(capsys.readouterr().out.splitlines()[-1], 5)
    assert run("drift run other.csv --embeddings other.npy --format json") == 3
    found = json.loads(capsys.readouterr().out)
    assert found["drifted"] is True and is_about(found["new_themes"][0]["quotes"][0], 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--positive bad", "--positive needs --outcome-column"),
        ("--outcome-column day", "name the value to explain with --positive"),
        ("--time-column day --freq often", "--freq must be"),
    ],
)
def test_mistakes_show_before_the_fit(folder, capsys, options, message):
    assert run(f"{FIT} {options}") == 1
    assert message in capsys.readouterr().err and not (folder / "run").exists()
