"""Adds documents of which none can be assigned."""

from dataclasses import replace

import numpy as np

from gpu_topics.topics.result import OUTLIER_LEAF, Topics


def add_outlier_rows(topics: Topics, count: int) -> Topics:
    sizes = topics.leaves.sizes.copy()
    sizes[OUTLIER_LEAF] += count
    return replace(
        topics,
        leaves=topics.leaves._replace(sizes=sizes),
        leaf_of_row=np.pad(topics.leaf_of_row, (0, count), constant_values=OUTLIER_LEAF),
        strength_of_row=np.pad(topics.strength_of_row, (0, count)),
        copy_gaps=None if topics.copy_gaps is None else np.pad(topics.copy_gaps, (0, count)),
    )
