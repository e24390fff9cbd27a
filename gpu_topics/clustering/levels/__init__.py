"""Nested topics: the finest ones, their default grouping, and one merge order over them."""

from gpu_topics.clustering.levels.borders import label_ties
from gpu_topics.clustering.levels.merging import (
    MergeOrder,
    cut,
    find_groups,
    level_sizes,
    merge_order,
)
from gpu_topics.clustering.levels.partition import Partition, edge_weights, partition

__all__ = [
    "MergeOrder",
    "Partition",
    "cut",
    "edge_weights",
    "find_groups",
    "label_ties",
    "level_sizes",
    "merge_order",
    "partition",
]
