"""What int8 changes, against sentence-transformers in fp32.

    python -m bench.precision stackoverflow@8000 20ng@1500

Agreement is the share of documents that one fitted model assigns alike from both kinds of vector.
AMI with the corpus's labels is of separate fits, as the mean and standard error over seeds.
"""

import sys

import numpy as np

from bench.inputs import load_input
from bench.tables import markdown
from gpu_topics import BERTopic, embed

INPUTS = ("stackoverflow@8000", "banking77@8000", "20ng@1500", "zh_thucnews_titles@4000")
SEEDS = range(5)


def compare(name: str) -> dict[str, str]:
    data = load_input(name)
    exact = data.embeddings / np.linalg.norm(data.embeddings, axis=1, keepdims=True)
    options = {"device": "cpu", "verbose": False}
    found = embed(data.texts, data.encoder, precision="int8", max_windows=1, **options)
    cosines = np.vecdot(found, exact)[found.any(1)]
    agreement, scores = [], []
    for seed in SEEDS:
        models = [BERTopic(random_state=seed, **options).fit(data.texts, v) for v in (exact, found)]
        one, other = (models[0].transform(data.texts, vectors)[0] for vectors in (exact, found))
        agreement.append(np.mean(np.equal(one, other)))
        scores.append([data.score(model.topics_)["AMI"] for model in models])
    gains = np.diff(scores)
    return {
        "input": name,
        "mean cosine": f"{cosines.mean():.4f}",
        "least": f"{cosines.min():.4f}",
        "agreement": f"{np.mean(agreement):.1%}",
        "AMI in fp32": f"{np.mean(scores, 0)[0]:.3f}",
        "change in int8": f"{gains.mean():+.3f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.3f}",
    }


if __name__ == "__main__":
    rows = [compare(name) for name in sys.argv[1:] or INPUTS]
    print(markdown(list(rows[0]), [list(row.values()) for row in rows]))
