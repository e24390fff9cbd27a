"""HDBSCAN: the mutual-reachability spanning tree, its condensed form, and the clusters in it."""

from gpu_topics.clustering.cluster.hierarchy import CondensedTree, condense, select_clusters
from gpu_topics.clustering.cluster.spanning import SpanningTree, spanning_tree

__all__ = ["CondensedTree", "SpanningTree", "condense", "select_clusters", "spanning_tree"]
