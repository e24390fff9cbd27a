"""How well each phrase names each node: a set of leaves, such as a topic or a group."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags

from gpu_topics.runtime.arrays import (
    batches,
    best_in_group,
    find_entry_rows,
    normalize_vectors,
    top_in_group,
)
from gpu_topics.topics.phrases.table import HOST, Phrases
from gpu_topics.topics.phrases.tokens import number_pairs

SIBLINGS, SIBLING_WEIGHT = 3, 0.5
SMOOTHING = 0.01  # added to the others' share, so that a rare word has no great contrast
SHARE_POWER = 0.5
# In units of what a node's best word gains. Those for rarity multiply a logarithm.
WORD_COST, LONE_WORD_COST = 0.2, 0.4
RARE_WORD_COST, RARE_PHRASE_COST = 0.2, 0.15
SCARCE_COST, SCARCE_SHARE = 1.0, 0.03  # or a broad node is named after a few of its texts
DISCOUNT = 0.8  # off each count: the best of many small counts is partly luck


class Nodes(NamedTuple):
    """The sets of leaves of one level."""

    members: csr_matrix  # (nodes, leaves)
    leaf_sizes: np.ndarray
    directions: np.ndarray  # (nodes, dimension), unit vectors
    siblings: np.ndarray  # (nodes, up to `SIBLINGS`), the nearest other nodes


class Shortlist(NamedTuple):
    phrases: np.ndarray  # (nodes, places), padded with -1
    scores: np.ndarray  # likewise, with -inf
    coverage: np.ndarray  # (nodes,) the share of the texts that have the node's best word


def make_nodes(members: csr_matrix, leaf_sizes: np.ndarray, leaf_centers: np.ndarray) -> Nodes:
    sums = members @ (leaf_centers * leaf_sizes[:, None])
    directions = normalize_vectors(sums, HOST).astype(np.float32)
    total, count = len(directions), min(SIBLINGS, len(directions) - 1)
    siblings = np.zeros((total, count), np.intp)
    for part in batches(total if count else 0, HOST.rows_per_batch(16 * total)):
        distances = -directions[part] @ directions.T
        np.fill_diagonal(distances[:, part], np.inf)
        siblings[part] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return Nodes(members, leaf_sizes, directions, siblings)


def shortlist_phrases(phrases: Phrases, words: np.ndarray, nodes: Nodes, count: int) -> Shortlist:
    """Each node's best phrases, no two with the same words. `words` is `phrases.list_words()`.

    Only phrases that two of the node's texts have count. One gains what its words gain, and pays
    for each word, for its rarest word, and for being rarer than that word.
    The last third of the places is for phrases that share no word with the first.
    """
    # A sampled text stands for its share of its leaf's documents.
    weights = np.where(phrases.sampled > 0, nodes.leaf_sizes, 0)
    sizes = nodes.members @ weights
    to_shares = diags(1 / sizes.clip(min=1)) @ nodes.members
    to_shares = to_shares @ diags(weights / phrases.sampled.clip(min=1))
    word_shares = (to_shares @ phrases.word_counts).sorted_indices()
    gains, coverage = _weigh_words(word_shares, sizes, nodes.siblings)

    texts = (nodes.members @ phrases.counts).sorted_indices()
    shared = np.flatnonzero(texts.data > 1)
    rows, columns = find_entry_rows(texts.indptr, HOST)[shared], texts.indices[shared]
    shares = _pick(to_shares @ phrases.counts, rows, columns) * (1 - DISCOUNT / texts.data[shared])
    own = words[columns]
    families = rows  # a node's phrases that have the same words
    for column in own.T:
        families = number_pairs(families, column + 1)
    is_word, gain, rarest = own >= 0, np.zeros(own.shape), np.ones(own.shape)
    places = rows[np.nonzero(is_word)[0]], own[is_word]
    gain[is_word], rarest[is_word] = _pick(gains, *places) - WORD_COST, _pick(word_shares, *places)
    # "Change my PIN" is as common as all phrases with these words, and as its own spelling.
    usage = np.sqrt(shares * np.bincount(families, shares)[families])
    rarest = rarest.min(axis=1).clip(min=usage)
    scores = gain.sum(axis=1) + RARE_PHRASE_COST * np.log(usage / rarest)
    scores += RARE_WORD_COST * np.log(rarest / coverage[rows].clip(min=rarest))
    scores += SCARCE_COST * (1 - coverage[rows]) ** 2 * np.log(np.minimum(usage / SCARCE_SHARE, 1))
    scores -= LONE_WORD_COST * (is_word.sum(axis=1) == 1)
    scores -= phrases.get_column("cost").to_numpy()[columns]

    def find_top(entries: np.ndarray, places: int) -> np.ndarray:
        top = top_in_group(scores[entries], rows[entries], len(sizes), places, HOST)
        return np.append(entries, -1)[top]

    family_count = families.max(initial=-1) + 1
    best = best_in_group(scores, np.arange(len(scores)), families, family_count, HOST)
    top = find_top(best, count - count // 3)
    columns = np.append(columns, -1)
    is_apart = ~share_words(own[best], words[columns[top[rows[best], 0]]])
    top = np.hstack([top, find_top(np.setdiff1d(best[is_apart], top), count // 3)])
    return Shortlist(columns[top], np.append(scores, -np.inf)[top], coverage)


def share_words(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether two phrases have a word in common, from rows of `list_words` on the last axis."""
    is_same = first[..., :, None] == second[..., None, :]
    return (is_same & (first[..., :, None] >= 0)).any(axis=(-2, -1))


def _weigh_words(
    shares: csr_matrix, sizes: np.ndarray, siblings: np.ndarray
) -> tuple[csr_matrix, np.ndarray]:
    """Each word's gain, which is 1 for a node's best, and the share of that word.

    The gain grows with the word's share of the node's texts, and with its contrast: how much more
    that is than in the siblings and in the whole corpus.
    """
    rows, columns, own = find_entry_rows(shares.indptr, HOST), shares.indices, shares.data
    elsewhere = ((sizes @ shares)[columns] - own * sizes[rows]).clip(min=0)
    elsewhere /= (sizes.sum() - sizes[rows]).clip(min=1)
    nearby = sum(_pick(shares, sibling[rows], columns) for sibling in siblings.T)
    others = (1 - SIBLING_WEIGHT) * elsewhere + SIBLING_WEIGHT * nearby / max(siblings.shape[1], 1)
    gains = own**SHARE_POWER * np.log1p(own / (others + SMOOTHING))
    best = best_in_group(gains, np.arange(len(gains)), rows, len(sizes), HOST)
    scaled = csr_matrix((gains / gains[best[rows]], columns, shares.indptr), shares.shape)
    return scaled, np.append(own, 0)[best]


def _pick(matrix: csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix.sort_indices()  # for a binary search
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)
