"""Chooses each node's title among its best phrases and the pairs of them."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import number_strings
from gpu_topics.runtime.arrays import batches, normalize_vectors
from gpu_topics.topics.phrases.scoring import (
    LONE_WORD_COST,
    Nodes,
    Shortlist,
    share_words,
    shortlist_phrases,
)
from gpu_topics.topics.phrases.table import HOST, Phrases
from gpu_topics.topics.phrases.tokens import NEGATED

PLACES = 15  # phrases on a node's shortlist
MOST_WORDS = 4  # in a title of two phrases, besides function words
STEM_LETTERS = 5  # two words that start with the same are one, for a second phrase
# In the unit of `scoring`: what a node's best word gains.
PAIR_COST, COVERED_PAIR_COST = 0.1, 0.9
UNCOVERED_BONUS = 0.3  # for adding a phrase to a lone word
ENCODER_WEIGHT, SIBLING_WEIGHT = 4.0, 0.7
ENCODER_PAIR_COST = 0.05
IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def rank_titles(
    phrases: Phrases, nodes: Nodes, wanted: np.ndarray
) -> list[tuple[float, Iterator[list[str]]]]:
    """For each wanted node, its best score and its possible titles from the best on."""
    words = phrases.list_words()
    shortlist = shortlist_phrases(phrases, words, nodes, PLACES)
    bare = pc.utf8_slice_codeunits(pc.utf8_ltrim(phrases.words, NEGATED), 0, STEM_LETTERS)
    stems = np.append(number_strings(bare)[0], -1)[words]
    spellings = phrases.get_column("spelling").to_pylist()

    def spell(chosen: np.ndarray, scores: np.ndarray) -> Iterator[list[str]]:
        for at in np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()].tolist():
            first, second = (spellings[chosen[place]] for place in divmod(at, PLACES))
            if first == second:
                yield [first]
            elif first.lower() not in second.lower() and second.lower() not in first.lower():
                yield [first, second]

    ranked = []
    width = 4 * PLACES * (nodes.directions.shape[1] + PLACES * words.shape[1] ** 2)
    for part in batches(len(wanted), HOST.rows_per_batch(width)):
        rows = wanted[part]
        own = Shortlist(*(column[rows] for column in shortlist))
        scores = _score_pairs(own, stems[own.phrases])
        if phrases.entries["vector"].null_count < len(phrases.entries):
            scores += ENCODER_WEIGHT * _compare_vectors(phrases, own.phrases, nodes, rows)
        for chosen, row in zip(own.phrases, scores.reshape(len(rows), -1), strict=True):
            ranked.append((float(row.max()), spell(chosen, row)))
    return ranked


def join_phrases(phrases: list[str]) -> str:
    """With a capital first, unless the word has capitals of its own, as "iPhone" has."""
    title = ("、" if IDEOGRAPH.search("".join(phrases)) else ", ").join(phrases)
    is_plain = title.partition(" ")[0].islower()
    return title[:1].title() + title[1:] if is_plain else title


def _score_pairs(shortlist: Shortlist, stems: np.ndarray) -> np.ndarray:
    """(nodes, first, second), with a phrase alone on the diagonal.

    A second phrase is the less needed, the more of the node its best word covers.
    """
    lengths = (stems >= 0).sum(axis=2)
    paired = shortlist.scores + LONE_WORD_COST * (lengths == 1)  # it is alone no longer
    first, second = paired[:, :, None], paired[:, None, :]
    scores = first + second - (PAIR_COST + COVERED_PAIR_COST * shortlist.coverage)[:, None, None]
    scores += UNCOVERED_BONUS * ((lengths == 1) * (1 - shortlist.coverage[:, None]))[:, :, None]
    is_long = lengths[:, :, None] + lengths[:, None, :] > MOST_WORDS
    scores[is_long | (first < second) | share_words(stems[:, :, None], stems[:, None])] = -np.inf
    scores[:, np.arange(PLACES), np.arange(PLACES)] = shortlist.scores
    return scores


def _compare_vectors(
    phrases: Phrases, chosen: np.ndarray, nodes: Nodes, rows: np.ndarray
) -> np.ndarray:
    """As `_score_pairs`: a title's cosine to its node, less a part of that to the siblings.

    A phrase that has no vector counts as the average of those beside it.
    """
    dimension, siblings = nodes.directions.shape[1], nodes.directions[nodes.siblings[rows]]
    nearby = siblings.sum(axis=1) / max(siblings.shape[1], 1)
    aims = nodes.directions[rows] - SIBLING_WEIGHT * nearby
    vectors = phrases.read_vectors(chosen.ravel(), dimension).reshape(*chosen.shape, dimension)
    vectors, is_known = normalize_vectors(vectors, HOST), vectors.any(axis=2)
    cosines = (vectors @ aims[:, :, None])[:, :, 0]
    means = cosines.sum(axis=1) / is_known.sum(axis=1).clip(min=1)
    cosines = np.where(is_known, cosines, means[:, None])
    are_known = is_known[:, :, None] & is_known[:, None, :]
    likeness = np.where(are_known, vectors @ vectors.transpose(0, 2, 1), 1).clip(min=0)
    pairs = (cosines[:, :, None] + cosines[:, None, :]) / np.sqrt(2 + 2 * likeness)
    # A pair is nearer than its parts anyway, and two phrases that mean the same add nothing.
    is_pair = are_known & ~np.eye(PLACES, dtype=bool)
    return pairs - is_pair * ENCODER_PAIR_COST * (0.5 + likeness)
