"""Recall@15 against time. Exact search on a sample of the points is the truth."""

import math

import numpy as np
import pytest

from bench.inputs import load_input
from bench.synthetic import local_dimension
from bench.worker import Absent, Case, require

K = 15
CHECKED = 2000
LARGEST_EXACT_ON_CPU = 30_000


def ours(X, device, method):
    from gpu_topics import knn_graph

    return knn_graph(X, K, method=method, device=device).indices


def faiss_search(X, kind, setting=0, on_gpu=False):
    import faiss

    count, width = X.shape
    if kind == "NN-Descent":
        index = faiss.IndexNNDescentFlat(width, setting)
        index.add(X)
        found = faiss.vector_to_array(index.nndescent.final_graph).reshape(count, -1)
        return np.column_stack([np.arange(count), found[:, : K - 1]])
    recipe = "Flat" if kind == "exact" else f"IVF{int(2 * math.sqrt(count))},Flat"
    index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    if kind == "IVF":
        index.nprobe = setting
    if on_gpu:
        index = faiss.index_cpu_to_gpu(faiss.StandardGpuResources(), 0, index)
    index.train(X)
    index.add(X)
    return index.search(X, K)[1]


def pynndescent_search(X, width):
    from pynndescent import NNDescent

    return NNDescent(X, "cosine", n_neighbors=width, n_jobs=-1).neighbor_graph[0][:, :K]


def cuvs_search(X):
    from cuvs.neighbors import nn_descent

    found = nn_descent.build(nn_descent.IndexParams(graph_degree=32), X).graph
    return np.column_stack([np.arange(len(X)), np.asarray(found)[:, : K - 1]])


def torch_search(X, rows=slice(None), half=True):
    import torch

    points = torch.tensor(X, device="cuda" if torch.cuda.is_available() else "cpu")
    points = points.half() if half else points
    parts = points[rows].split(max(1, 2**28 // len(X)))
    return torch.cat([(part @ points.T).topk(K).indices for part in parts]).cpu().numpy()


# name: (modules, needs a GPU, search)
SYSTEMS = {
    "ours": ((), False, lambda X: ours(X, "cpu", "auto")),
    "ours, CUDA NN-Descent": ((), True, lambda X: ours(X, "cuda", "nn_descent")),
    "ours, CUDA exact": ((), True, lambda X: ours(X, "cuda", "exact")),
    "faiss exact": (("faiss",), False, lambda X: faiss_search(X, "exact")),
    "faiss IVF, 16 probes": (("faiss",), False, lambda X: faiss_search(X, "IVF", 16)),
    "faiss IVF, 64 probes": (("faiss",), False, lambda X: faiss_search(X, "IVF", 64)),
    "faiss NN-Descent": (("faiss",), False, lambda X: faiss_search(X, "NN-Descent", 20)),
    "pynndescent, 15 wide": (("pynndescent",), False, lambda X: pynndescent_search(X, 15)),
    "pynndescent, 22 wide": (("pynndescent",), False, lambda X: pynndescent_search(X, 22)),
    "faiss-gpu exact": (("faiss",), True, lambda X: faiss_search(X, "exact", 0, True)),
    "faiss-gpu IVF, 64 probes": (("faiss",), True, lambda X: faiss_search(X, "IVF", 64, True)),
    "cuVS NN-Descent": (("cuvs",), True, cuvs_search),
    "torch exact": ((), True, torch_search),
}


def graph_case(system, name):
    modules, gpu, search = SYSTEMS[system]
    require(*modules, gpu=gpu)
    if system.startswith("faiss-gpu") and not hasattr(__import__("faiss"), "StandardGpuResources"):
        raise Absent("faiss-gpu is not installed")
    X = np.asarray(load_input(name).embeddings, np.float32)
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    if system == "faiss exact" and len(X) > LARGEST_EXACT_ON_CPU:
        raise Absent("too large for a CPU run")

    def score(indices):
        rows = np.random.default_rng(0).permutation(len(X))[:CHECKED]
        truth, found = (
            np.sort(1 - np.vecdot(X[rows, None], X[neighbors]), axis=1)[:, 1:]
            for neighbors in (torch_search(X, rows, half=False), indices[rows])
        )
        recall = float(np.mean(found <= truth[:, -1:] + 1e-6))  # a tie counts as found
        return {"recall": recall, "local dimension": local_dimension(truth)}

    return Case(lambda: search(X), score)


@pytest.mark.inputs(
    laptop=["stackoverflow", "wordnet_glosses"],
    gpu=["stackoverflow", "wordnet_glosses", "synthetic-arxiv@1000000"],
)
@pytest.mark.parametrize("system", SYSTEMS)
def test_graph(measure, system, data):
    measure("kNN graph", graph_case, system, data)
