"""The merges above the topics: as a linkage matrix, a table and a text tree."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, diags, issparse
from sklearn.preprocessing import normalize

from gpu_topics.analysis.breakdown import WORDS, join_terms, top_terms
from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import ArgumentError
from gpu_topics.topics.result import Topics

LEAST_STEP = 1e-9  # keeps merges of identical topics in order
LONGEST_NAME = 100


def topic_linkage(
    topics: Topics,
    use_ctfidf: bool = True,
    linkage_function: Callable[[np.ndarray], np.ndarray] | None = None,
    distance_function: Callable[[Any], np.ndarray] | None = None,
) -> np.ndarray:
    """A SciPy linkage matrix over the topics besides -1, in the order of their ids.

    By default the merges are those of the model's levels, and a merge's height is the root of the
    share of the variance between topics that is lost once it is made. With either function, the
    topics are clustered afresh; the other defaults to cosine distance or Ward's linkage.
    """
    if topics.count < 2:
        return np.zeros((0, 4))
    vectors = (topics.weights if use_ctfidf and topics.weights.nnz else topics.centers)[
        topics.ids >= 0
    ]
    if linkage_function is None and distance_function is None:
        return _with_heights(_merges(topics), normalize(vectors.astype(np.float64)))
    from scipy.cluster.hierarchy import ward
    from scipy.spatial.distance import squareform
    from sklearn.metrics.pairwise import cosine_distances

    distances = np.asarray((distance_function or cosine_distances)(vectors), np.float64)
    count = topics.count
    if distances.shape not in ((count, count), (count * (count - 1) // 2,)):
        raise ArgumentError(
            "distance_function",
            f"must give a ({count}, {count}) matrix or its condensed form, "
            f"not the shape {distances.shape}.",
        )
    condensed = squareform(distances, checks=False) if distances.ndim == 2 else distances
    return np.asarray((linkage_function or ward)(condensed.clip(min=0)))


def hierarchy_table(topics: Topics, linkage: np.ndarray, device: Device) -> pd.DataFrame:
    """A row for each merge, the last first. Parents are numbered on from the highest topic id."""
    is_topic = topics.ids >= 0
    ids, merges = topics.ids[is_topic], linkage[:, :2].astype(np.intp)
    members = _members(merges, len(ids))[len(ids) :]
    # c-TF-IDF is linear in the counts, so a parent's is a weighted mean of its topics'.
    totals = topics.sum_leaves(topics.leaves.word_totals)[is_topic]
    weights = diags(np.maximum(totals, 1).astype(np.float32)) @ topics.weights[is_topic]
    names = ["_".join(word for word, _ in topics.words[topic][:WORDS]) for topic in ids.tolist()]
    for part in _node_batches(len(merges), weights):
        terms = top_terms(members[part] @ weights, device)
        names += join_terms(topics.vocabulary, terms, "_").to_pylist()
    nodes = np.append(ids, topics.ids[-1] + 1 + np.arange(len(merges))).astype(str)
    labels = np.array(names, object)
    table = {
        "Parent_ID": nodes[len(ids) :],
        "Parent_Name": labels[len(ids) :],
        "Topics": [ids[row].tolist() for row in np.split(members.indices, members.indptr[1:])[:-1]],
        "Child_Left_ID": nodes[merges[:, 0]],
        "Child_Left_Name": labels[merges[:, 0]],
        "Child_Right_ID": nodes[merges[:, 1]],
        "Child_Right_Name": labels[merges[:, 1]],
        "Distance": linkage[:, 2],
    }
    return pd.DataFrame(table).iloc[::-1]


def topic_tree(table: pd.DataFrame, max_distance: float | None = None, tight: bool = False) -> str:
    """`hierarchy_table` as text. A topic that first merges from `max_distance` up shows as O."""
    merges = {str(row.Parent_ID): row for row in table.itertuples()}
    gap = " " * (1 if tight else 4)

    def children(node: str, indent: str) -> list[tuple[Any, ...]]:
        row = merges[node]
        right = row.Child_Right_ID, row.Child_Right_Name, f"{indent}└─", f"{indent} {gap}"
        left = row.Child_Left_ID, row.Child_Left_Name, f"{indent}├─", f"{indent}│{gap}"
        return [(str(child), name, row.Distance, *lines) for child, name, *lines in (right, left)]

    lines = ["."]
    waiting = children(max(merges, key=int), "") if merges else []
    while waiting:
        node, name, distance, branch, indent = waiting.pop()
        if node in merges:
            lines.append(branch + name[:LONGEST_NAME])
            waiting += children(node, indent)
        elif max_distance is None or distance < max_distance:
            lines.append(f"{branch}■──{name[:LONGEST_NAME]} ── Topic: {node}")
        else:
            lines.append(f"{branch}O ")
    return "\n".join(lines) + "\n"


def _merges(topics: Topics) -> np.ndarray:
    """The end of the merge order, with nodes numbered as in a linkage matrix."""
    leaves = topics.order[1 - topics.count :] + 1
    pairs = np.searchsorted(topics.ids[topics.ids >= 0], topics.topic_of_leaf[leaves])
    node_of_topic = np.arange(topics.count)
    for step, pair in enumerate(pairs):
        pair[:] = np.sort(node_of_topic[pair])
        node_of_topic[(node_of_topic == pair[0]) | (node_of_topic == pair[1])] = topics.count + step
    return pairs


def _members(merges: np.ndarray, count: int) -> csr_matrix:
    """(nodes, topics) ones for the topics under each node."""
    nodes = [[topic] for topic in range(count)]
    for left, right in merges.tolist():
        nodes.append(sorted(nodes[left] + nodes[right]))
    columns = np.array([topic for node in nodes for topic in node], np.int32)
    offsets = offsets_of([len(node) for node in nodes])
    return csr_matrix((np.ones(len(columns), np.float32), columns, offsets), (len(nodes), count))


def _node_batches(count: int, vectors: Any) -> Iterator[slice]:
    return batches(count, Device().rows_per_batch(4 * vectors.shape[1]))


def _with_heights(merges: np.ndarray, vectors: Any) -> np.ndarray:
    members = _members(merges, len(merges) + 1)
    sizes = np.diff(members.indptr)
    explained = np.empty(len(sizes))
    for part in _node_batches(len(sizes), vectors):
        sums = members[part] @ vectors
        if issparse(sums):
            sums.data **= 2
        explained[part] = np.ravel((sums if issparse(sums) else sums**2).sum(axis=1)) / sizes[part]
    parents = slice(len(merges) + 1, None)
    lost = np.cumsum(np.maximum(explained[merges].sum(axis=1) - explained[parents], LEAST_STEP))
    return np.column_stack([merges, np.sqrt(lost / lost[-1]), sizes[parents]])
