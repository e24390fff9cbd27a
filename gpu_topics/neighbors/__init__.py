"""Nearest neighbours: the kNN graph, and exact search."""

from gpu_topics.neighbors.graph import KnnGraph, build_graph, knn_graph, nearest

__all__ = ["KnnGraph", "build_graph", "knn_graph", "nearest"]
