"""What int8 changes, against sentence-transformers in fp32.

    python -m bench.precision stackoverflow@8000 20ng@1500

Each seed fits four fifths of the documents, once from each kind of vector. AMI is with the corpus's
labels, as the mean and standard error over seeds. Agreement is the share of the other fifth that
the fp32 model assigns alike from both kinds of vector.
"""

import sys

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from bench.inputs import load_input
from bench.tables import markdown
from gpu_topics import BERTopic, embed

INPUTS = ("stackoverflow@8000", "banking77@8000", "20ng@1500", "zh_thucnews_titles@4000")
SEEDS = range(8)


def compare(name: str) -> dict[str, str]:
    data = load_input(name)
    exact = data.embeddings / np.linalg.norm(data.embeddings, axis=1, keepdims=True)
    options = {"device": "cpu", "verbose": False}
    found = embed(data.texts, data.encoder, precision="int8", max_windows=1, **options)
    cosines = np.vecdot(found, exact)[found.any(1)]
    texts, agreement, scores = np.array(data.texts, object), [], []
    for seed in SEEDS:
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(found.any(1)))
        new, known = np.split(rows, [len(rows) // 5])
        models = [
            BERTopic(random_state=seed, **options).fit(texts[known], vectors[known])
            for vectors in (exact, found)
        ]
        one, other = (models[0].transform(texts[new], v[new])[0] for v in (exact, found))
        agreement.append(np.mean(np.equal(one, other)))
        scores.append([adjusted_mutual_info_score(data.labels[known], m.topics_) for m in models])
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
