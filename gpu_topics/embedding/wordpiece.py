"""BERT's tokenizer for printable ASCII, where its rules are few, as a walk over a trie.

On the same distinct chunks it is 25 times as fast as `tokenizers`, which makes tokenizing a slab 8
times as fast. Without it, one thread would need longer for a slab than a large GPU does.
"""

import re
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from gpu_topics.corpus.chunks import offsets_of, string_buffers
from gpu_topics.runtime.jit import compiled

FIRST, LETTERS = ord("!"), 94  # printable ASCII without the space
PRINTABLE = "^[!-~]+$"
WORD_START, WORD_REST = 0, 1  # the trie's two roots
IS_PUNCTUATION = np.isin(np.arange(128), list(string.punctuation.encode()))


class AsciiWordPiece:
    def __init__(self, tokenizer: Tokenizer) -> None:
        vocabulary = tokenizer.get_vocab(with_added_tokens=False)
        pieces = pa.array(list(vocabulary), pa.large_string())
        is_printable = pc.match_substring_regex(pieces, PRINTABLE)
        ids = np.array(list(vocabulary.values()), np.int32)[np.asarray(is_printable)]
        self.trie = _build_trie(*string_buffers(pieces.filter(is_printable)), ids)
        self.unknown = vocabulary[tokenizer.model.unk_token]
        self.longest_word = tokenizer.model.max_input_chars_per_word
        self.lowercase = tokenizer.normalizer.lowercase
        added = tokenizer.get_added_tokens_decoder().values()
        self.needs_library = "|".join(["[^!-~]", *(_literal(token.content) for token in added)])

    @staticmethod
    def suits(tokenizer: Tokenizer) -> bool:
        added = tokenizer.get_added_tokens_decoder().values()
        return (
            isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
            and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(tokenizer.model, models.WordPiece)
            and tokenizer.model.continuing_subword_prefix == "##"
            # Normalizing could turn another added token into ASCII.
            and all(re.fullmatch(PRINTABLE, t.content) or not t.normalized for t in added)
        )

    def can_tokenize(self, chunks: pa.Array) -> np.ndarray:
        return ~np.asarray(pc.match_substring_regex(chunks, self.needs_library, ignore_case=True))

    def tokenize(self, chunks: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The token ids of all chunks, and where each chunk's start."""
        data, offsets = string_buffers(pc.ascii_lower(chunks) if self.lowercase else chunks)
        ids, counts = _tokenize(data, offsets, self.trie, self.unknown, self.longest_word)
        return ids, offsets_of(counts)


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


@compiled
def _build_trie(data: np.ndarray, offsets: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A row for each node: its child by letter, then its token id + 1. Zero means none."""
    # Room for the most nodes possible; pages that stay unwritten cost nothing.
    trie = np.empty((len(data) + 2, LETTERS + 1), np.int32)
    trie[:2] = 0
    nodes = 2
    for piece in range(len(ids)):
        start, end, node = offsets[piece], offsets[piece + 1], WORD_START
        if end - start > 2 and data[start] == 35 and data[start + 1] == 35:  # "##"
            start, node = start + 2, WORD_REST
        for at in range(start, end):
            if not trie[node, data[at] - FIRST]:
                trie[node, data[at] - FIRST] = nodes
                trie[nodes] = 0
                nodes += 1
            node = trie[node, data[at] - FIRST]
        trie[node, LETTERS] = ids[piece] + 1
    return trie[:nodes]


@compiled
def _tokenize(
    data: np.ndarray, offsets: np.ndarray, trie: np.ndarray, unknown: int, longest_word: int
) -> tuple[np.ndarray, np.ndarray]:
    ids = np.empty(offsets[-1] - offsets[0], np.int32)
    counts = np.empty(len(offsets) - 1, np.int64)
    written = 0
    for chunk in range(len(counts)):
        start, chunk_end, before_chunk = offsets[chunk], offsets[chunk + 1], written
        while start < chunk_end:
            end = start + 1  # a word is one punctuation mark, or a run of letters and digits
            if not IS_PUNCTUATION[data[start]]:
                while end < chunk_end and not IS_PUNCTUATION[data[end]]:
                    end += 1
            before_word, root, is_short = written, WORD_START, end - start <= longest_word
            while start < end:
                node, token = root, -1
                for at in range(start, end if is_short else start):
                    node = trie[node, data[at] - FIRST]
                    if not node:
                        break
                    if trie[node, LETTERS]:
                        token, start = trie[node, LETTERS] - 1, at + 1
                if token < 0:  # one unknown piece makes the whole word unknown
                    written, token, start = before_word, unknown, end
                ids[written] = token
                written += 1
                root = WORD_REST
        counts[chunk] = written - before_chunk
    return ids[:written], counts
