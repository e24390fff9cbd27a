"""Nearest neighbours: the kNN graph, and exact search."""

from gpu_topics.clustering.neighbors.approximate import FOR_TOPICS
from gpu_topics.clustering.neighbors.graph import knn_graph
from gpu_topics.clustering.neighbors.search import KnnGraph, build_graph, nearest

__all__ = ["FOR_TOPICS", "KnnGraph", "build_graph", "knn_graph", "nearest"]
