"""UMAP: the fuzzy graph of the neighbours, and its layout in a few dimensions."""

from gpu_topics.clustering.reduce.fuzzy import fuzzy_graph
from gpu_topics.clustering.reduce.layout import umap_layout

__all__ = ["fuzzy_graph", "umap_layout"]
