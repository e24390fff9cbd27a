"""Moves some training documents to another topic, and leaves all else as it is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import make_membership, normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.topics.editing.leaves import find_majorities, fold_leaves, rearrange_levels
from gpu_topics.topics.editing.relabelling import NO_SCORE
from gpu_topics.topics.result import Examples, Topics


class Moved(NamedTuple):
    """Host values with an entry for each document to move."""

    rows: np.ndarray
    texts: pa.Array
    counts: csr_matrix  # over the vocabulary of `Topics`
    vectors: np.ndarray  # of unit length


def move_rows(topics: Topics, moved: Moved, labels: np.ndarray) -> Topics:
    """With these documents in the topics `labels`. The words are stale, and no landmark is added.

    An unused id starts a topic, in the group that most of its documents come from.
    """
    groups, origins = topics.group_of_leaf, topics.leaf_of_row[moved.rows]
    new_ids = np.setdiff1d(labels, topics.topic_of_leaf)
    for topic in new_ids.tolist():
        former = groups[origins[(labels == topic) & (origins > 0)]]
        groups = np.append(
            groups, np.bincount(former).argmax() if len(former) else groups.max() + 1
        )
    ids = np.append(topics.topic_of_leaf, new_ids)
    topics = fold_leaves(topics, np.arange(len(topics.topic_of_leaf)), ids)
    targets = np.empty(len(labels), np.int32)
    for topic in np.unique(labels).tolist():
        own = np.flatnonzero(ids == topic)
        centers = normalize_vectors(topics.leaves.centers[own], Device())
        targets[labels == topic] = own[(moved.vectors[labels == topic] @ centers.T).argmax(axis=1)]
    topics = _transfer(topics, moved, targets)

    # A leaf that is left empty follows its documents, with its landmarks.
    is_kept = (topics.leaves.sizes > 0) | (np.arange(len(ids)) == 0)
    heirs = np.where(is_kept, np.arange(len(ids)), find_majorities(origins, targets, len(ids)))
    topics = fold_leaves(topics, (np.cumsum(is_kept) - 1)[heirs], ids[is_kept])
    names = {topic: name for topic, name in topics.custom_names.items() if topic in topics.ids}
    if len(new_ids) or not is_kept.all():
        topics = rearrange_levels(topics, groups[is_kept])
    named = zip(groups[is_kept].tolist(), topics.group_of_leaf.tolist(), strict=True)
    group_names = {new: topics.group_names[old] for old, new in named if old in topics.group_names}
    return replace(topics, custom_names=names, group_names=group_names)


def _transfer(topics: Topics, moved: Moved, targets: np.ndarray) -> Topics:
    old, count = topics.leaves, len(topics.topic_of_leaf)
    flow = make_membership(targets, count) - make_membership(topics.leaf_of_row[moved.rows], count)

    def shift(counts: csr_matrix, own: csr_matrix) -> csr_matrix:
        return (counts + flow @ own).maximum(0)  # rewritten texts may have words that a leaf lacks

    sizes, term_counts = (
        old.sizes + np.ravel(flow.sum(axis=1)),
        shift(old.term_counts, moved.counts),
    )
    sums = old.centers * old.sizes[:, None] + flow @ moved.vectors
    leaves = old._replace(
        sizes=sizes,
        term_counts=term_counts,
        document_counts=shift(old.document_counts, moved.counts.sign()).minimum(term_counts),
        word_totals=old.word_totals + np.ravel((term_counts - old.term_counts).sum(axis=1)),
        centers=(sums / np.maximum(sizes, 1)[:, None]).astype(np.float32),
    )
    leaf_of_row, strengths = topics.leaf_of_row.copy(), topics.strength_of_row.copy()
    leaf_of_row[moved.rows], strengths[moved.rows] = targets, targets > 0
    # The moved documents come last, so they serve as examples only where a leaf has too few.
    before, stays = topics.examples, ~np.isin(topics.examples.rows, moved.rows)
    firsts = np.unique(topics.originals[moved.rows], return_index=True)[1]
    examples = Examples(
        np.append(before.rows[stays], moved.rows[firsts]),
        np.append(before.scores[stays], np.full(len(firsts), NO_SCORE, np.float32)),
        pa.concat_arrays([before.texts.filter(stays), moved.texts.take(firsts)]),
    )
    return replace(
        topics, leaves=leaves, leaf_of_row=leaf_of_row, strength_of_row=strengths, examples=examples
    )
