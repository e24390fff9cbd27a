"""The whole fit, with its stages' times and its quality, and `transform`."""

import pytest

from bench.inputs import load_input
from bench.systems import OURS, PEERS, fitter
from bench.worker import Absent, Case

MILLION_HEADLINES = "synthetic-wordnet_glosses@1000000"
MILLION_ABSTRACTS = "synthetic-arxiv@1000000"
LARGEST_FOR_CPU_SYSTEMS = 1_000_000


def fit_case(system, name, from_text):
    data = load_input(name)
    if system in ("ours", "BERTopic", "EVoC") and len(data.texts) > LARGEST_FOR_CPU_SYSTEMS:
        raise Absent("too large for a CPU run")

    def score(result):
        stages = {stage: round(s, 3) for stage, s in getattr(result, "timings_", {}).items()}
        return data.score(getattr(result, "topics_", result)) | (
            {"stages": stages} if stages else {}
        )

    return Case(fitter(system, data, from_text), score)


@pytest.mark.inputs(
    laptop=["stackoverflow@10000", "wordnet_glosses"],
    gpu=["stackoverflow@10000", "arxiv", MILLION_ABSTRACTS, "synthetic-wordnet_glosses@10000000"],
)
@pytest.mark.parametrize("system", OURS + PEERS)
def test_from_embeddings(measure, system, data):
    measure("fit from embeddings", fit_case, system, data, False)


@pytest.mark.inputs(
    laptop=["stackoverflow@10000"],
    gpu=["stackoverflow@10000", MILLION_HEADLINES, MILLION_ABSTRACTS],
)
@pytest.mark.parametrize("system", OURS + PEERS)
def test_from_text(measure, system, data):
    measure("fit from text", fit_case, system, data, True)


def transform_case(system, name):
    data = load_input(name)
    model = fitter(system, data)()
    return Case(lambda: model.transform(data.texts, data.embeddings)[0], data.score)


@pytest.mark.inputs(laptop=["stackoverflow@10000"], gpu=[MILLION_HEADLINES])
@pytest.mark.parametrize("system", ["ours", "ours, builtin engine"])
def test_transform(measure, system, data):
    measure("transform from embeddings", transform_case, system, data)
