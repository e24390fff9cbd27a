"""Seeded documents on a few themes, with embeddings that match, for tests with no encoder."""

import zlib
from typing import NamedTuple

import numpy as np

THEMES = {
    "space": "rocket orbit planet launch astronaut satellite moon telescope comet galaxy",
    "cooking": "recipe oven flour butter garlic simmer dough pepper saucepan bake",
    "football": "goal striker referee penalty league stadium keeper tackle coach trophy",
    "banking": "loan mortgage deposit overdraft transfer savings cheque credit branch fee",
    "medicine": "patient vaccine surgery nurse dose symptom clinic therapy virus diagnosis",
    "music": "guitar melody concert drummer chorus album piano rhythm violin singer",
    "gardening": "compost tulip seedling pruning hedge soil mulch greenhouse weed orchard",
    "sailing": "anchor harbour mast rudder tide regatta keel voyage buoy skipper",
}
FILLER = "the a of and with report week people question today"
DIMENSION = 48


class Themed(NamedTuple):
    docs: list[str]
    embeddings: np.ndarray
    labels: np.ndarray  # each document's position in THEMES


def themed_documents(count=400, themes=range(4), seed=0):
    """Documents in random order. A word has the same vector for every seed and choice of themes."""
    words = np.array(" ".join([*THEMES.values(), FILLER]).split())
    fixed = np.random.default_rng(2024)
    centers = fixed.normal(size=(len(THEMES) + 1, DIMENSION))
    centers[-1] = 0
    word_vectors = centers.repeat(10, axis=0) + fixed.normal(size=(len(words), DIMENSION))

    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.resize(list(themes), count))
    own = 10 * labels[:, None] + rng.integers(10, size=(count, 7))
    shared = 10 * len(THEMES) + rng.integers(10, size=(count, 4))
    chosen = rng.permuted(np.hstack([own, shared]), axis=1)
    embeddings = word_vectors[chosen].sum(axis=1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    return Themed([" ".join(row) for row in words[chosen]], embeddings.astype(np.float32), labels)


def theme_words(label):
    return set(list(THEMES.values())[label].split())


class ThemeCounts:
    """An encoder for any text made of these words."""

    def encode(self, texts):
        vectors = np.zeros((len(texts), 40), np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().replace(".", "").split():
                vectors[row, 8 + zlib.crc32(word.encode()) % 32] += 1
                vectors[row, :8] += [2 * (word in words.split()) for words in THEMES.values()]
        return vectors
