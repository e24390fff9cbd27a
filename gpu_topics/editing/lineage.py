"""Carries ids and names from an earlier result over to a refit, and says what changed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.corpus import Corpus
from gpu_topics.editing.names import renumbered
from gpu_topics.editing.novelty import ComparedVectors, novel_leaves
from gpu_topics.landmarks.rule import judge
from gpu_topics.topics import Topics

RELATED_SHARE = 1 / 3  # of either topic's documents, which two related topics have in common


class Change(NamedTuple):
    kind: str  # "kept", "new", "split", "merged" or "gone"
    topic: int | None
    previous: int | None
    name: str  # the earlier topic's, unless the topic is new or split off
    documents: int  # of the refit: in `topic`, and also near `previous` if there is one


def inherited(
    topics: Topics, previous: Topics, compared: ComparedVectors, corpus: Corpus, next_id: int
) -> tuple[Topics, list[Change]]:
    """Matches topics one to one, so that as many documents as possible keep their id.

    Args:
        compared: Has read every text of `corpus` against the landmarks of `previous`.
        next_id: Where the ids of unmatched topics start.
    """
    from scipy.optimize import linear_sum_assignment

    old_ids, fresh_ids = previous.ids[previous.ids >= 0], topics.ids[topics.ids >= 0]
    shared = _shared_documents(topics, previous, compared, corpus)
    sizes, old_sizes = topics.sizes[topics.ids >= 0], previous.sizes[previous.ids >= 0]
    # A topic that has all but gone must not hand its id on through a few strays.
    expected = np.maximum(shared.sum(axis=0), old_sizes * shared.sum() / old_sizes.sum())
    is_related = (shared > 0) & (shared >= RELATED_SHARE * np.minimum(sizes[:, None], expected))
    if not is_related.any():
        raise ValueError(
            f"None of the {len(fresh_ids)} topics resembles any of the {len(old_ids)} in "
            "`previous`. Both fits need the same embedding model and some themes in common. "
            "For unrelated documents, leave `previous` out."
        )
    rows, columns = linear_sum_assignment(shared * is_related, maximize=True)
    rows, columns = rows[is_related[rows, columns]], columns[is_related[rows, columns]]
    ids = np.full(len(fresh_ids), -1)
    ids[rows] = old_ids[columns]
    unmatched = np.flatnonzero(ids < 0)
    ids[unmatched] = next_id + np.arange(len(unmatched))

    result = renumbered(topics, np.concatenate([topics.ids[topics.ids < 0], ids]))
    edited = {t: name for t, name in previous.custom_names.items() if t in result.words}
    result = replace(
        result,
        custom_names={**result.custom_names, **edited},
        titles=topics.titles | previous.titles,
    )
    names, old_names = result.names, previous.names

    def link(kind: str, row: int, column: int) -> Change:
        topic, old = int(ids[row]), int(old_ids[column])
        name = names[topic] if kind == "split" else old_names[old]
        return Change(kind, topic, old, name, int(shared[row, column]))

    changes = [link("kept", row, column) for row, column in zip(rows, columns, strict=True)]
    for row in unmatched:
        if shared[row].sum() >= RELATED_SHARE * sizes[row]:
            changes.append(link("split", row, shared[row].argmax()))
        else:
            topic = int(ids[row])
            changes.append(Change("new", topic, None, names[topic], int(sizes[row])))
    for column in np.setdiff1d(np.arange(len(old_ids)), columns):
        if shared[:, column].sum() >= RELATED_SHARE * expected[column]:
            changes.append(link("merged", shared[:, column].argmax(), column))
        else:
            old = int(old_ids[column])
            changes.append(Change("gone", None, old, old_names[old], 0))
    return result, changes


def _shared_documents(
    topics: Topics, previous: Topics, compared: ComparedVectors, corpus: Corpus
) -> np.ndarray:
    """(topics, earlier topics) besides -1: the documents that each pair would share."""
    leaves = topics.leaf_of_row[corpus.first_row]
    is_new = novel_leaves(
        compared, np.arange(len(leaves)), leaves, topics.leaves.centers, topics.topic_of_leaf
    )
    old_leaves = judge(compared.rows, compared.similarities, compared.landmarks).leaves
    counts = (leaves > 0) & (old_leaves > 0) & ~is_new[leaves]
    places = tuple(
        np.searchsorted(side.ids[side.ids >= 0], side.topic_of_leaf[side_leaves[counts]])
        for side, side_leaves in ((topics, leaves), (previous, old_leaves))
    )
    return csr_matrix((corpus.copies[counts], places), (topics.count, previous.count)).toarray()
