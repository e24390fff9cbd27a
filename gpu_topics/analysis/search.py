"""The documents that are nearest in meaning to a query."""

import numpy as np

from gpu_topics.clustering.neighbors import nearest
from gpu_topics.corpus import Corpus
from gpu_topics.embedding.sources import VectorSource
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Array, Device


def search_rows(
    query: Array, corpus: Corpus, source: VectorSource, count: int, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """The best `count` rows and their cosine similarities. A tie goes to the earlier row.

    Args:
        query: (1, dimension) of unit length, on the device.
    """
    similarities = np.empty(len(corpus.texts), np.float32)
    for part in batches(len(similarities), device.rows_per_batch(4 * source.dimension)):
        # With the documents as queries, `count` is not held to the search kernel's limit.
        vectors = source.read(np.arange(part.start, part.stop))
        similarities[part] = device.to_host(nearest(vectors, query, 1, device)[1])[:, 0]
    source.report_cut()
    rows = np.flatnonzero(corpus.text_of_row >= 0)
    similarities = similarities[corpus.text_of_row[rows]]
    best = np.argsort(-similarities, kind="stable")[:count]
    return rows[best], similarities[best]
