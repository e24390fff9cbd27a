"""Counts drawn from known topics, for the count models."""

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.dirichlet import (
    Priors,
)


def planted(documents=600, terms=200, topics=5, length=60, prior=0.2, seed=0):
    """Counts drawn from LDA's own story, and the topics that they were drawn from."""
    rng = np.random.default_rng(seed)
    words = rng.dirichlet(np.full(terms, 0.05), topics)
    shares = rng.dirichlet(np.full(topics, prior), documents)
    counts = rng.multinomial(rng.poisson(length, documents), shares @ words)
    return csr_matrix(counts, dtype=np.float32), words


def even_priors(topics):
    return Priors(np.full(topics, 1 / topics), 1 / topics)
