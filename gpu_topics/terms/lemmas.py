"""Dictionary forms of words, from simplemma."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache, partial

import pyarrow.compute as pc

from gpu_topics.terms.languages import CODES
from gpu_topics.terms.strings import Strings, rewrite_where, to_strings
from gpu_topics.terms.variants import drop_marks

DICTIONARY_CODES = {"hr": "hbs", "sr": "hbs", "no": "nb"}  # where simplemma's are not ours
REMEMBERED_WORDS = 1 << 20


def find_lemmas(words: Strings, languages: tuple[str, ...], kept: frozenset[str]) -> Strings:
    """English has only its plural rules, and loads no dictionary. `kept` words are lemmas."""
    for script, codes in CODES.items():
        names = tuple(name for name in languages if name in codes)
        if set(names) - {"english"} and (find := _make_lemmatizer(script, names, kept)):
            is_chosen = pc.match_substring_regex(words, rf"^\p{{{script}}}[\pL\pM\x{{200C}}-]+$")
            words = rewrite_where(words, is_chosen, partial(_map_words, find=find))
    return words


def drop_known_words(words: Iterable[str], languages: Collection[str]) -> list[str]:
    """The words that are in no dictionary of these languages."""
    from simplemma import is_known

    codes = _list_dictionaries(languages)
    return [word for word in words if not any(is_known(word, code) for code in codes)]


def _list_dictionaries(languages: Collection[str]) -> list[str]:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    ours = [codes[name] for name in languages for codes in CODES.values() if name in codes]
    theirs = [DICTIONARY_CODES.get(code, code) for code in ours if code != "en"]
    return [code for code in theirs if code in SUPPORTED_LANGUAGES]


def _map_words(words: Strings, find: Callable[[str], str]) -> Strings:
    return to_strings(map(find, drop_marks(words).to_pylist()))


@lru_cache(8)
def _make_lemmatizer(
    script: str, names: tuple[str, ...], kept: frozenset[str]
) -> Callable[[str], str] | None:
    from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy

    codes = _list_dictionaries(names)
    # Guesses from a word's ending would be applied to the other languages' words too.
    dictionary = DictionaryLookupStrategy()
    strategy = DefaultStrategy() if len(names) == 1 else dictionary

    def spell_german(word: str) -> str:
        """Nouns are listed with their capital, and matter more than verbs that look alike."""
        sharp = word.replace("ss", "ß")  # which capitals and Swiss spelling do without
        return (sharp if dictionary.get_lemma(sharp, "de") else word).capitalize()

    def look_up(word: str) -> str:
        for code in () if word in kept else codes:
            if lemma := strategy.get_lemma(spell_german(word) if code == "de" else word, code):
                return lemma.lower()
        return word

    @lru_cache(REMEMBERED_WORDS)
    def find_lemma(word: str) -> str:
        """A lemma can be listed as a form of another, even in a circle: this finds the end."""
        chain = [word]
        while (lemma := look_up(chain[-1])) not in chain and len(chain) < 6:
            chain.append(lemma)
        return min(chain[chain.index(lemma) :]) if lemma in chain else lemma

    return find_lemma if codes else None
