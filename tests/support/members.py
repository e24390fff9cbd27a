"""`Topics` with any membership, for the analyses that read little else."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from tests.support.invented_topics import invented_model


@cache
def _invent(count):
    return invented_model(pa.array(["x"] * (count + 1), pa.large_string()), count)[0].result_


def topics_of(members, copy_gaps=None):
    """From a topic for each document, or from a (documents, topics) matrix. -1 stays empty."""
    members = np.asarray(members)
    if members.ndim == 1:
        members = members[:, None] == np.arange(members.max() + 1)
    rows, count = members.shape
    topics = replace(
        _invent(count),
        leaf_of_row=np.zeros(rows, np.int32),
        strength_of_row=np.random.default_rng(0).random(rows, np.float32),
        copy_gaps=copy_gaps,
    )
    vars(topics)["membership"] = csr_matrix(np.pad(members, ((0, 0), (1, 0))).astype(np.int32))
    return topics
