"""Point sets, and the references that graphs and trees over them are checked against."""

from functools import cache

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from gpu_topics.clustering.neighbors import (
    KnnGraph,
)


def blobs(count, dim, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=4, size=(12, dim))
    spreads = rng.uniform(0.05, 1, size=(12, 1))
    members = rng.integers(12, size=count)
    return (centres[members] + spreads[members] * rng.normal(size=(count, dim))).astype(np.float32)


def edges_by_row(tree):
    """The tree as cuML gives it."""
    return np.column_stack([tree.order[tree.sources], tree.order[tree.targets], tree.weights])


def assert_exact(tree, points, min_samples):
    np.testing.assert_array_equal(np.sort(tree.order), np.arange(len(points)))
    points = points[tree.order]
    count = len(points)
    distances = cdist(points, points)
    core = np.sort(distances, axis=1)[:, min(min_samples, count - 1)]
    reach = np.maximum(distances, np.maximum(core, core[:, None]))
    # Prim's algorithm. Every minimum spanning tree has the same sorted weights.
    outside, nearest, expected = np.arange(1, count), reach[0], []
    while len(outside):
        closest = nearest[outside].argmin()
        expected.append(nearest[outside[closest]])
        nearest = np.minimum(nearest, reach[outside[closest]])
        outside = np.delete(outside, closest)
    np.testing.assert_allclose(tree.weights, np.sort(expected), rtol=1e-5)
    np.testing.assert_allclose(tree.weights, reach[tree.sources, tree.targets], rtol=1e-5)
    edges = coo_matrix((np.ones(count - 1), (tree.sources, tree.targets)), shape=(count, count))
    assert connected_components(edges, directed=False)[0] == 1


def exact_graph(vectors, k, device):
    distances = np.maximum(1 - vectors @ vectors.T, 0)
    distances[distances < 1e-6] = 0
    np.fill_diagonal(distances, -1)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    distances = np.maximum(np.take_along_axis(distances, indices, axis=1), 0)
    return KnnGraph(device.asarray(indices, np.int32), device.asarray(distances, np.float32))


def random_vectors(count, width=12, seed=0):
    return normalize(np.random.default_rng(seed).normal(size=(count, width))).astype(np.float32)


@cache
def digits():
    return normalize(load_digits().data).astype(np.float32)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_well_formed(indices, distances):
    assert (indices.dtype, distances.dtype) == (np.int32, np.float32)
    np.testing.assert_array_equal(indices[:, 0], np.arange(len(indices)))
    assert (distances[:, 0] == 0).all()
    assert (np.diff(distances) >= 0).all()
    assert indices.min() >= 0 and indices.max() < len(indices)
    assert (np.diff(np.sort(indices)) > 0).all()
