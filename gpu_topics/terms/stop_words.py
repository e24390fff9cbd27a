"""Function words, from the lists in `function_words.toml` and from Stopwords ISO."""

import tomllib
from functools import cache
from importlib.resources import files

from gpu_topics.terms.settings import TermSettings

# Function words of another language that carry meaning in English.
ENGLISH_CONTENT = """
    ad ads ai ale alt ante art bin bio bit bon care car cat con cu dare das den die dig din door dos
    dove dust end era fire fort gene hat hem hit hut io jest kin kit law lot man mare men met mid
    mine mit net no nod ode om os pale par pas pod pop pour pro sa salt sans sea sin sit sob son
    soy state sue sur tag tan tem ten till ton tot van var vi void war ware wart
    """


@cache
def function_word_lists() -> dict[str, frozenset[str]]:
    text = files(__package__).joinpath("function_words.toml").read_text(encoding="utf-8")
    return {language: frozenset(words.split()) for language, words in tomllib.loads(text).items()}


def function_words(language: str) -> frozenset[str]:
    return function_word_lists().get(language, frozenset())


def stop_words_for(languages: tuple[str, ...]) -> frozenset[str]:
    """English and Chinese are always in: a few such documents turn up in corpora of any kind."""
    return function_words("english").union(*map(function_words, ("chinese", *languages)))


def list_homographs(languages: tuple[str, ...]) -> frozenset[str]:
    """The stop words of these languages that the corpus's English documents must keep."""
    if "english" not in languages:
        return frozenset()
    foreign = stop_words_for(languages) - function_words("english")
    return foreign.intersection(ENGLISH_CONTENT.split())


def list_stop_words(settings: TermSettings) -> frozenset[str]:
    """The words that `settings` drops, in lower case."""
    extra = {word.lower() for word in settings.extra_stop_words}
    return (list_function_words(settings) | extra) - {word.lower() for word in settings.keep_words}


def list_function_words(settings: TermSettings) -> frozenset[str]:
    """`list_stop_words` without the user's additions."""
    if settings.stop_words is not None:
        return frozenset(word.lower() for word in settings.stop_words)
    return stop_words_for(settings.languages).union(settings.learned_stop_words)
