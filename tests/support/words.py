"""Texts as the words and terms that the rules find in them."""

import numpy as np

from gpu_topics.corpus import as_texts
from gpu_topics.terms import TermSettings, count_terms, split_words


def words_of_each(texts, *languages, **settings):
    words = split_words(as_texts(texts), TermSettings(languages or ("english",), **settings))
    flat = np.array(words.distinct.to_pylist(), object)[words.ids]
    return [" ".join(row) for row in np.split(flat, words.offsets[1:-1])]


def terms_of_each(texts, *languages, **settings):
    rules = TermSettings(languages or ("english",), **settings)
    matrix, vocabulary = count_terms(as_texts(texts), rules)
    return [set(vocabulary.take(row.indices).to_pylist()) for row in matrix]
