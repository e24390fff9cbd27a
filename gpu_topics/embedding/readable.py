"""Sets aside the texts that an encoder cannot read."""

import numpy as np
import pyarrow as pa

from gpu_topics.corpus import Corpus
from gpu_topics.corpus.chunks import mark_ascii
from gpu_topics.embedding.encoder import Encoder
from gpu_topics.embedding.scripts import is_in_scripts
from gpu_topics.runtime.errors import InputError, spell_argument
from gpu_topics.runtime.progress import log


def mark_readable(texts: pa.LargeStringArray, encoder: Encoder) -> np.ndarray:
    is_readable = np.ones(len(texts), bool)
    others = np.flatnonzero(~mark_ascii(texts))
    if len(others) and (scripts := encoder.backend.unknown_scripts):
        is_readable[others] = ~is_in_scripts(texts.take(others), scripts)
    return is_readable


def drop_unreadable(corpus: Corpus, is_readable: np.ndarray, is_training: bool = False) -> Corpus:
    """Sets the other texts aside as blank rows are, and says so. A fit needs one that is left."""
    if unreadable := int(corpus.copies[~is_readable].sum()):
        problem = (
            f"{unreadable:,} of {len(corpus.text_of_row):,} documents are in a script that the "
            "embedding model cannot read. To find their topics, fit with "
            f"{spell_argument('language', 'multilingual')} or a multilingual "
            f"{spell_argument('embedding_model')}."
        )
        if is_training and not is_readable.any():
            raise InputError(problem)
        log.warning(f"{problem} For now they get topic -1.")
    return corpus.keep_texts(is_readable)
