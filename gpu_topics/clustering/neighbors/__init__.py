"""Nearest neighbours: the kNN graph, and exact search."""

from gpu_topics.clustering.neighbors.graph import knn_graph
from gpu_topics.clustering.neighbors.search import KnnGraph, build_graph, nearest

__all__ = ["KnnGraph", "build_graph", "knn_graph", "nearest"]
