import numpy as np
import pytest
from scipy.stats import binomtest

from gpu_topics import load
from gpu_topics.analysis.columns import read_outcome
from gpu_topics.analysis.drivers import find_drivers
from tests.support.fitted import DOCS, EMBEDDINGS, LABELS, fit
from tests.support.members import topics_of


def drivers(members, values, **arguments):
    table = find_drivers(topics_of(members, **arguments), read_outcome(values))
    return table.set_index("Topic")


def test_a_loaded_model_finds_a_planted_driver(tmp_path, caplog):
    fit(y=LABELS).save(tmp_path / "model")
    stars = np.random.default_rng(0).integers(3, 6, len(DOCS)) - 2.0 * (LABELS == 2)
    stars[0] = np.nan
    table = load(tmp_path / "model").drivers(stars)
    top, inside, rest = table.iloc[0], stars[1:][LABELS[1:] == 2], stars[1:][LABELS[1:] != 2]
    assert (top.Topic, top.Count, top.Direction) == (2, len(inside), "lower")
    assert (top.Mean, top.Difference) == pytest.approx((inside.mean(), inside.mean() - rest.mean()))
    assert top.Effect == pytest.approx(np.nanmean(stars) - rest.mean())
    assert table.Effect.abs().is_monotonic_decreasing
    assert stars[top.Rows].tolist() == [1] * 3 and (LABELS[top.Rows] == 2).all()
    assert "1 of 400 outcomes are missing" in caplog.text


def test_quotes_are_different_texts():
    rows = np.repeat(np.arange(len(DOCS)), 3)
    model = fit([DOCS[row] for row in rows], EMBEDDINGS[rows], LABELS[rows])
    assert all(len(set(rows[quotes])) == 3 for quotes in model.drivers(LABELS[rows]).Rows)


def test_a_flag_gets_exact_limits():
    flags = np.repeat([1, 0, 1, 0], [7, 3, 20, 180])
    row = drivers(np.repeat([0, -1], [10, 200]), flags).loc[0]
    own, rest = binomtest(7, 10).proportion_ci(), binomtest(20, 200).proportion_ci()
    assert row.Low == pytest.approx(0.6 - np.hypot(0.7 - own.low, rest.high - 0.1))
    assert row.High == pytest.approx(0.6 + np.hypot(own.high - 0.7, 0.1 - rest.low))


OUTCOMES = {
    "rare flag": lambda rng, count: rng.random(count) < 0.02,
    "stars": lambda rng, count: rng.choice(5, count, p=[0.08, 0.02, 0.03, 0.07, 0.8]),
    "amount": lambda rng, count: rng.lognormal(0, 1, count),
    "normal": lambda rng, count: rng.normal(size=count),
}


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize("has_several", [False, True])
def test_chance_makes_no_driver(kind, has_several):
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 31)
    shares /= shares.sum()
    members = rng.random((1500, 30)) < 2 * shares if has_several else rng.choice(30, 1500, p=shares)
    tables = (drivers(members, OUTCOMES[kind](rng, 1500)) for _ in range(60))
    assert sum((table.Direction != "unclear").any() for table in tables) <= 6  # 3 at 5%


def test_a_topic_that_only_accompanies_a_driver_is_none():
    rng = np.random.default_rng(0)
    members = rng.random((4000, 4)) < 0.3
    members[:, 1] = rng.random(4000) < np.where(members[:, 0], 0.8, 0.1)
    values = members @ [-2, 0, 1, 0] + rng.normal(size=4000)
    table = drivers(members, values).sort_index()
    design = np.column_stack([members, np.ones(4000)])
    effects, squares = np.linalg.lstsq(design, values)[:2]
    errors = np.sqrt(squares / 3995 * np.linalg.inv(design.T @ design).diagonal())[:4]
    assert table.Difference.to_numpy() == pytest.approx(effects[:4], abs=1e-6)
    assert (table.High - table.Low).to_numpy() == pytest.approx(2 * 2.498 * errors, rel=0.12)
    assert table.Direction.tolist() == ["lower", "unclear", "higher", "unclear"]
    assert table.Mean[1] < values.mean() - 0.5 and table.attrs["is_adjusted"]


def test_a_few_documents_with_two_topics_change_little():
    rng = np.random.default_rng(0)
    members = rng.integers(5, size=3000)[:, None] == np.arange(5)
    values = members @ [-1, 0, 0, 0, 0.5] + rng.normal(size=3000)
    single = drivers(members, values)
    members[:2, :2] = True
    columns = ["Difference", "Low", "High"]
    several = drivers(members, values).loc[single.index]
    assert several[columns].to_numpy() == pytest.approx(single[columns].to_numpy(), abs=0.02)


def test_topics_that_always_come_together_cannot_be_told_apart():
    rng = np.random.default_rng(0)
    members = (rng.random((500, 2)) < 0.4)[:, [0, 0, 1]]
    table = drivers(members, members @ [1, 0, 1] + rng.normal(0, 0.3, 500)).sort_index()
    assert table.Direction.tolist() == ["unclear", "unclear", "higher"]


def test_one_topic_has_no_rest():
    assert drivers([0, 0, 0], [1, 2, 3]).empty
