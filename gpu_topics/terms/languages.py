"""Which languages a corpus is in: by script, and within a script by function words."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.errors import InputError
from gpu_topics.terms.stop_words import ENGLISH_CONTENT, function_words

SAMPLE_DOCUMENTS = 2000
SAMPLE_CHARACTERS = 400
SMALLEST_SHARE = 0.02  # of the sample, for a language to count
MULTILINGUAL = "multilingual"  # stands for any language that has no name here

# Each script's languages as name:ISO 639-1 code. The first is assumed where nothing tells.
SCRIPTS = {
    "Latin": """english:en german:de french:fr spanish:es portuguese:pt italian:it dutch:nl
        swedish:sv danish:da norwegian:no finnish:fi polish:pl czech:cs slovak:sk hungarian:hu
        romanian:ro turkish:tr indonesian:id malay:ms vietnamese:vi catalan:ca croatian:hr
        slovenian:sl estonian:et lithuanian:lt latvian:lv albanian:sq galician:gl kurdish:ku
        tagalog:tl swahili:sw""",
    "Han": "chinese:zh",
    "Hiragana": "japanese:ja",
    "Hangul": "korean:ko",
    "Cyrillic": "russian:ru ukrainian:uk bulgarian:bg serbian:sr macedonian:mk mongolian:mn",
    "Arabic": "arabic:ar persian:fa urdu:ur",
    "Devanagari": "hindi:hi marathi:mr",
    "Greek": "greek:el",
    "Hebrew": "hebrew:he",
    "Thai": "thai:th",
    "Lao": "lao:lo",
    "Khmer": "khmer:km",
    "Myanmar": "burmese:my",
    "Bengali": "bengali:bn",
    "Gujarati": "gujarati:gu",
    "Gurmukhi": "punjabi:pa",
    "Tamil": "tamil:ta",
    "Telugu": "telugu:te",
    "Kannada": "kannada:kn",
    "Malayalam": "malayalam:ml",
    "Sinhala": "sinhala:si",
    "Armenian": "armenian:hy",
    "Georgian": "georgian:ka",
    "Ethiopic": "amharic:am",
}
CODES = {
    script: dict(entry.split(":") for entry in entries.split())
    for script, entries in SCRIPTS.items()
}
NAMES = {
    **{key: name for codes in CODES.values() for name in codes for key in (name, codes[name])},
    "chinese (simplified)": "chinese",
    "chinese (traditional)": "chinese",
    "canadian french": "french",
    "brazilian portuguese": "portuguese",
    "norwegian bokmal": "norwegian",
    "nb": "norwegian",
}


def resolve_languages(
    language: str | Iterable[str] | None, texts: pa.LargeStringArray
) -> tuple[str, ...]:
    """The languages that a user's `language=` stands for.

    "auto" and None detect them. So does "multilingual", which stays in the result if nothing
    else there would ask for the multilingual encoder.
    """
    asked = list(language) if isinstance(language, list | tuple) else [language]
    found: list[str] = []
    for entry in asked or ["auto"]:
        key = "auto" if entry is None else str(entry).strip().lower().replace("_", "-")
        if key in ("auto", MULTILINGUAL):
            found += detect_languages(texts)
            if key == MULTILINGUAL and not needs_multilingual_encoder(found):
                found.append(MULTILINGUAL)
        elif name := NAMES.get(key.split("-")[0]):  # pt-BR, zh-Hans
            found.append(name)
        else:
            raise InputError(
                f"Unknown language {entry!r}. Use 'auto', 'multilingual', or one or a list of "
                f"these names or their two-letter codes: {', '.join(sorted({*NAMES.values()}))}."
            )
    return tuple(dict.fromkeys(found))


def needs_multilingual_encoder(languages: Iterable[str]) -> bool:
    return any(language != "english" for language in languages)


def detect_languages(texts: pa.LargeStringArray) -> tuple[str, ...]:
    """The languages of a fixed sample of the texts, most common first; English if none shows."""
    size = min(len(texts), SAMPLE_DOCUMENTS)
    rows = np.random.default_rng(0).choice(len(texts), size, replace=False)
    sample = pc.utf8_lower(pc.utf8_slice_codeunits(texts.take(rows), 0, SAMPLE_CHARACTERS))
    sample = pc.replace_substring_regex(sample, r"[!-~]*(?:://|www\.|@)[!-~]*", " ")
    sample = sample.filter(pc.match_substring_regex(sample, r"\pL"))
    fewest = max(SMALLEST_SHARE * len(sample), 1)

    scripts = _main_scripts(sample)
    documents: Counter[str] = Counter()
    for script in np.unique(scripts):
        documents.update(_tell_apart(sample.filter(scripts == script), script, fewest))
    if documents["japanese"] > 3 * documents["chinese"]:  # headlines all in kanji
        documents["japanese"] += documents.pop("chinese", 0)
    return tuple(name for name, count in documents.most_common() if count >= fewest) or ("english",)


def _main_scripts(sample: pa.LargeStringArray) -> np.ndarray:
    """Latin letters count for little: text in any script has names and code in them."""
    scripts = np.full(len(sample), "Latin", object)
    is_ascii = pc.string_is_ascii(sample).to_numpy(zero_copy_only=False)
    others = sample.filter(~is_ascii)
    if len(others) == 0:
        return scripts

    def letters(script: str) -> np.ndarray:
        rest = pc.replace_substring_regex(others, rf"\P{{{script}}}+", "")
        return pc.utf8_length(rest).to_numpy()

    weight = {script: letters(script).astype(float) for script in SCRIPTS}
    han, kana = weight["Han"], weight["Hiragana"] + letters("Katakana")
    japanese = kana > 0.15 * han
    weight["Hiragana"] = np.where(japanese, 3 * (han + kana), 0)
    weight["Han"] = np.where(japanese, 0, 3 * han)
    weight["Hangul"] *= 3
    weight["Latin"] = np.maximum(weight["Latin"] / 3, 2)
    scripts[~is_ascii] = np.array(list(weight))[np.argmax(list(weight.values()), axis=0)]
    return scripts


def _tell_apart(sample: pa.LargeStringArray, script: str, fewest: float) -> dict[str, int]:
    """How many documents of one script are in each of its languages.

    Languages are admitted one at a time, each on the documents that it explains clearly better
    than those before it, so a language's close relatives do not come in with it.
    """
    names = list(CODES[script])
    if len(names) == 1:
        return {names[0]: len(sample)}
    hits = _function_word_hits(sample, names)
    best = np.zeros(len(sample), int)
    admitted: list[int] = []
    fewest = max(fewest, min(2, len(sample) / 5))  # one foreign name is not a language
    while True:
        clear = (hits >= best[:, None] + 2) & (hits == hits.max(axis=1, keepdims=True))
        votes = clear.sum(axis=0)
        if votes.max() < fewest:
            break
        admitted.append(int(votes.argmax()))
        best = np.maximum(best, hits[:, admitted[-1]])

    documents: Counter[str] = Counter()
    if admitted:
        winners = hits[best >= 2][:, admitted].argmax(axis=1)
        documents.update(names[admitted[winner]] for winner in winners)
    # Headlines and keywords follow the leading language if it is common, else the default.
    leader, count = documents.most_common(1)[0] if documents else (names[0], 0)
    if count < 0.1 * len(sample):
        # Too terse for two function words to meet in a document: single ones must do.
        with_any = np.count_nonzero(hits, axis=0)
        convincing = with_any.max() > max(2 * with_any[0], 0.2 * len(sample), 2)
        leader = names[with_any.argmax() if convincing else 0]
    documents[leader] += int(np.sum(best < 2))
    if set(documents) == {"english"}:
        accented = pc.match_substring_regex(sample, r"[ß-öø-ɏḀ-ỿ]").true_count
        if accented > max(0.25 * len(sample), 2):
            return {MULTILINGUAL: len(sample)}
    return documents


def _function_word_hits(sample: pa.LargeStringArray, names: list[str]) -> np.ndarray:
    """(documents, languages): how many different function words of each a document has."""
    chunks = pc.ascii_split_whitespace(pc.replace_substring_regex(sample, "['’]", " "))
    words = pc.utf8_trim(chunks.flatten(), '.,;:!?¿¡"“”„«»()،؟।').dictionary_encode()
    pairs = np.unique(pc.list_parent_indices(chunks).to_numpy() << 32 | words.indices.to_numpy())
    hits = np.empty((len(sample), len(names)), int)
    for column, name in enumerate(names):
        telling = function_words(name)
        if name != "english":
            telling = telling - function_words("english") - set(ENGLISH_CONTENT.split())
        listed = np.array(pc.is_in(words.dictionary, pa.array(telling, pa.large_string())))
        if column > 0 and listed.sum() < min(4, 1 + len(sample)):
            listed[:] = False  # "Mac OS" or "Los Angeles", however often, is not a language
        hits[:, column] = np.bincount(pairs[listed[pairs & 0xFFFFFFFF]] >> 32, None, len(sample))
    return hits
