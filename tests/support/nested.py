"""Seeded documents on themes of unequal size, which lie in a few broad subjects."""

from typing import NamedTuple

import numpy as np

from tests.support.themes import THEMES

DIMENSION = 96


class Nested(NamedTuple):
    docs: list[str]
    vectors: np.ndarray
    themes: np.ndarray
    subjects: np.ndarray


def nested_documents(sizes=(40, 25, 14, 14), subjects=4, noise=0.6, seed=0):
    """Each subject has a theme of each size. The centres are the same for every seed."""
    fixed, rng = np.random.default_rng(7), np.random.default_rng(seed)
    broad = fixed.normal(size=(subjects, DIMENSION)).repeat(len(sizes), axis=0)
    centers = broad + 0.8 * fixed.normal(size=broad.shape)
    themes = rng.permutation(np.arange(len(centers)).repeat(np.tile(sizes, subjects)))
    vectors = centers[themes] + rng.normal(0, noise, (len(themes), DIMENSION))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    words = np.array(" ".join(THEMES.values()).split())
    chosen = (4 * themes[:, None] + rng.integers(4, size=(len(themes), 5))) % len(words)
    docs = [f"{' '.join(row)} {at}" for at, row in enumerate(words[chosen])]
    return Nested(docs, vectors.astype(np.float32), themes, themes // len(sizes))
