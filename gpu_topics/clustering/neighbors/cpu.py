"""Neighbour search on a CPU. Distances are as on CUDA: half the squared Euclidean ones."""

import math
import warnings

import numpy as np

from gpu_topics.clustering.neighbors.recall import checked_rows, recall, report_shortfall
from gpu_topics.runtime.jit import compiled

TILE = 2048  # rows and columns of the products that are held at once
RUN = 32  # estimates that are compared with one vector instruction or a few
SPARE_WIDTH = 1.3
NARROWEST = 20
STRICT_RECALL, STRICT_WIDENING = 0.95, 1.3  # wider lists at once cost less than a second search
PAIR_COST = 10  # a descent costs about as much as searching this many points per pair in a list
CONVERGED = 0.02  # the share of entries that a round changes


def inner_product_search(
    queries: np.ndarray, base: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """(indices, products) of each query's k largest inner products.

    BLAS rounds differently for each shape, so its products only draw up a shortlist. What decides
    is computed pair by pair, which keeps ties tied and a query independent of the others.
    """
    is_symmetric = queries is base
    indices = np.zeros((len(queries), k), np.int32)
    products = np.full((len(queries), k), -np.inf, np.float32)
    floors = np.full(len(queries), -np.inf, np.float32)
    rounding = base.shape[1] * np.finfo(np.float32).eps * np.sqrt(np.vecdot(base, base).max())
    margins = rounding * np.sqrt(np.vecdot(queries, queries))
    lists = queries, base, margins, floors, indices, products
    space = np.empty(min(TILE, len(queries)) * min(TILE, len(base)), np.float32)
    for row in range(0, len(queries), TILE):
        for column in range(row if is_symmetric else 0, len(base), TILE):
            left, right = queries[row : row + TILE], base[column : column + TILE]
            estimates = space[: len(left) * len(right)].reshape(len(left), len(right))
            np.matmul(left, right.T, out=estimates)
            _scan(estimates, row, column, is_symmetric and row != column, lists)
    return indices, products


def euclidean_search(
    queries: np.ndarray, base: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """(indices, distances), as an inner-product search in one more dimension."""
    indices, products = inner_product_search(
        np.column_stack([queries, np.ones(len(queries), np.float32)]),
        np.column_stack([base, -np.vecdot(base, base) / 2]),
        k,
    )
    return indices, np.vecdot(queries, queries)[:, None] / 2 - products


def exact_search(
    queries: np.ndarray, base: np.ndarray, k: int, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    if metric == "euclidean":
        return euclidean_search(queries, base, k)
    indices, products = inner_product_search(queries, base, k)
    return indices, 1 - products


def nn_descent(
    vectors: np.ndarray, k: int, metric: str, seed: int, least_recall: float
) -> tuple[np.ndarray, np.ndarray]:
    """pynndescent, with longer lists until a sample shows enough recall or exact is cheaper."""
    from pynndescent import NNDescent

    rng = np.random.default_rng(seed)
    rows = checked_rows(len(vectors), rng)
    true_distances = exact_search(vectors[rows], vectors, k, metric)[1]
    width = max(NARROWEST, math.ceil(SPARE_WIDTH * k))
    if least_recall >= STRICT_RECALL:
        width = math.ceil(STRICT_WIDENING * width)
    while width < len(vectors):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unfilled lists
            index = NNDescent(
                vectors,
                metric,
                n_neighbors=width,
                # Leaders are found by BLAS, much faster than random projection trees.
                tree_init="leaders" if metric == "cosine" else True,
                delta=CONVERGED,
                random_state=rng.integers(2**31),
            )
        indices, distances = index.neighbor_graph
        indices, distances = indices[:, :k].astype(np.int32), distances[:, :k].astype(np.float32)
        if metric == "euclidean":
            distances = distances * distances / 2
        # pynndescent may leave a list unfilled, and it takes every negative cosine for zero.
        unsure = (indices < 0).any(axis=1) | ((metric == "cosine") & (distances[:, -1] >= 1))
        indices[unsure], distances[unsure] = exact_search(vectors[unsure], vectors, k, metric)
        estimate = recall(distances[rows], true_distances)
        if estimate >= least_recall:
            return indices, distances
        report_shortfall(estimate)
        width *= 2
        if PAIR_COST * width**2 > len(vectors):
            break
    return exact_search(vectors, vectors, k, metric)


@compiled
def _scan(estimates: np.ndarray, row: int, column: int, mirror: bool, lists: tuple) -> None:
    """Offers each pair whose estimate reaches its query's floor; with `mirror`, both ways."""
    floors = lists[3]
    for i in range(estimates.shape[0]):
        for start in range(0, estimates.shape[1], RUN):
            run = estimates[i, start : start + RUN]
            first = column + start
            floor = floors[row + i]
            reached = False
            for j in range(len(run)):
                reached |= run[j] >= floor
            if reached:
                for j in range(len(run)):
                    if run[j] >= floors[row + i]:
                        _offer(row + i, first + j, lists)
            if mirror:
                run_floors = floors[first : first + RUN]
                reached = False
                for j in range(len(run)):
                    reached |= run[j] >= run_floors[j]
                if reached:
                    for j in range(len(run)):
                        if run[j] >= run_floors[j]:
                            _offer(first + j, row + i, lists)


@compiled(fastmath={"reassoc", "contract"})
def _offer(query: int, candidate: int, lists: tuple) -> None:
    """Candidates come in ascending order, so a tie stays with the lower index."""
    queries, base, margins, floors, indices, products = lists
    product = np.float32(0)
    for i in range(base.shape[1]):
        product += queries[query, i] * base[candidate, i]
    place = last = indices.shape[1] - 1
    if product <= products[query, last]:
        return
    while place > 0 and products[query, place - 1] < product:
        products[query, place] = products[query, place - 1]
        indices[query, place] = indices[query, place - 1]
        place -= 1
    products[query, place] = product
    indices[query, place] = candidate
    floors[query] = products[query, last] - margins[query]
