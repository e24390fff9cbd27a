"""Which languages a corpus is in: by script, and within a script by py3langid."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.errors import InputError
from gpu_topics.terms.stop_words import ENGLISH_CONTENT, function_word_lists, function_words
from gpu_topics.terms.strings import matches, to_strings

SAMPLE_DOCUMENTS = 2000
SAMPLE_CHARACTERS = 400
SMALLEST_SHARE = 0.02  # of the sample, for a language to count
DOTLESS_I = frozenset({"turkish", "azerbaijani", "crimean tatar"})  # I is the capital of ı
MULTILINGUAL = "multilingual"  # stands for any language that has no name here

# Each script's languages as name:ISO 639-1 code. The first is assumed where nothing tells.
SCRIPTS = {
    "Latin": """english:en german:de french:fr spanish:es portuguese:pt italian:it dutch:nl
        swedish:sv danish:da norwegian:no finnish:fi polish:pl czech:cs slovak:sk hungarian:hu
        romanian:ro turkish:tr indonesian:id malay:ms vietnamese:vi catalan:ca croatian:hr
        slovenian:sl estonian:et lithuanian:lt latvian:lv albanian:sq galician:gl kurdish:ku
        tagalog:tl swahili:sw afrikaans:af aragonese:an azerbaijani:az basque:eu breton:br
        crimean_tatar:crh esperanto:eo faroese:fo frisian:fy ganda:lg hausa:ha igbo:ig
        haitian_creole:ht icelandic:is irish:ga javanese:jv kinyarwanda:rw latin:la lingala:ln
        luxembourgish:lb malagasy:mg maltese:mt northern_sami:se northern_sotho:nso nynorsk:nn
        occitan:oc oromo:om quechua:qu scottish_gaelic:gd shona:sn somali:so sotho:st turkmen:tk
        uzbek:uz walloon:wa welsh:cy xhosa:xh yoruba:yo zulu:zu""",
    "Han": "chinese:zh",
    "Hiragana": "japanese:ja",
    "Hangul": "korean:ko",
    "Cyrillic": """russian:ru ukrainian:uk bulgarian:bg serbian:sr macedonian:mk mongolian:mn
        bashkir:ba belarusian:be kazakh:kk kyrgyz:ky tajik:tg tatar:tt""",
    "Arabic": "arabic:ar persian:fa urdu:ur pashto:ps uyghur:ug",
    "Devanagari": "hindi:hi marathi:mr nepali:ne sanskrit:sa",
    "Greek": "greek:el",
    "Hebrew": "hebrew:he",
    "Thai": "thai:th",
    "Lao": "lao:lo",
    "Khmer": "khmer:km",
    "Myanmar": "burmese:my",
    "Bengali": "bengali:bn assamese:as",
    "Gujarati": "gujarati:gu",
    "Gurmukhi": "punjabi:pa",
    "Oriya": "odia:or",
    "Tibetan": "tibetan:bo",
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
    script: dict(entry.replace("_", " ").split(":") for entry in entries.split())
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
# py3langid's labels that are one language for our purposes. A label with no name is MULTILINGUAL.
SAME_LANGUAGE = {
    "Latin": {"bs": "hr", "sr": "hr", "pcm": "en", "zxx": "en"},
    "Arabic": {"ary": "ar", "arz": "ar"},
}
LEAST_CHANCE = 0.4  # of a language, for a document to vote
CLEAR_ODDS = 20  # by which a document must favour a language over those already found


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
    """How many documents of one script are in each of its languages."""
    default = next(iter(CODES[script]))
    if len(CODES[script]) == 1 or len(sample) < fewest:
        return {default: len(sample)}
    fewest = max(fewest, min(2, len(sample) / 5))  # one foreign name is not a language
    voters = _choose_voters(sample, fewest) if script == "Latin" else sample
    if len(voters) == 0:
        return {default: len(sample)}

    names, chances = _rate_languages(voters, script)
    # A few words fit any language a little, so the default stands until another beats it.
    means = chances.mean(axis=0)
    is_beaten = script != "Latin" and means.max() > LEAST_CHANCE  # English turns up anywhere
    admitted = _admit_languages(chances, int(means.argmax()) if is_beaten else 0, fewest)
    # What no language explains follows the leading one, if that is common.
    among = chances[:, admitted]
    winners = among[among.max(axis=1) > LEAST_CHANCE].argmax(axis=1)
    documents = np.bincount(winners, minlength=len(admitted))
    leader = documents.argmax() if documents.max() > 0.1 * len(sample) else 0
    documents[leader] += len(sample) - documents.sum()
    return {names[column]: int(count) for column, count in zip(admitted, documents, strict=True)}


def _admit_languages(chances: np.ndarray, first: int, fewest: float) -> list[int]:
    """Languages enter one at a time, each on the documents that it explains clearly better than
    those before it, so a language's close relatives do not come in with it.
    """
    admitted, best = [first], chances.max(axis=1)
    while True:
        is_clear = (best > CLEAR_ODDS * chances[:, admitted].max(axis=1)) & (best > LEAST_CHANCE)
        votes = np.bincount(chances[is_clear].argmax(axis=1), minlength=chances.shape[1])
        if votes.max() < fewest:
            return admitted
        admitted.append(int(votes.argmax()))


def _count_listed(sample: pa.LargeStringArray, words: Iterable[str]) -> np.ndarray:
    """How many different ones of the words each text has."""
    chunks = pc.ascii_split_whitespace(pc.replace_substring_regex(sample, "['’]", " "))
    found = pc.index_in(pc.utf8_trim(chunks.flatten(), '.,;:!?¿¡"“”„«»()'), to_strings(words))
    pairs = pc.list_parent_indices(chunks).to_numpy() << 32 | found.fill_null(-1).to_numpy()
    return np.bincount(np.unique(pairs[pairs >= 0]) >> 32, minlength=len(sample))


def _choose_voters(sample: pa.LargeStringArray, fewest: float) -> pa.LargeStringArray:
    """The Latin-script texts to identify: none in plain English, which is spared the load time."""
    english, homographs = function_words("english"), ENGLISH_CONTENT.split()
    others = frozenset().union(*(v for k, v in function_word_lists().items() if k != "english"))
    has_english = _count_listed(sample, english) > 0
    own = _count_listed(sample, (word for word in english - others if len(word) > 2))
    foreign = _count_listed(sample, others.difference(english, homographs))
    is_long = pc.count_substring_regex(sample, "[a-z]{3,}").to_numpy() > 7
    is_accented = matches(sample, "[ß-öø-ɏəḀ-ỿ]")
    is_odd = is_accented | (is_long & ~has_english)
    is_suspect = (foreign > own + 1) | (is_odd & (own == 0))
    if is_suspect.sum() < fewest and has_english.mean() > 0.6 and np.mean(own > 0) > 0.3:
        return sample[:0]
    # Keywords such as "banana mango kiwi" would pass for any language.
    is_sentence = matches(sample, r"[a-z][,.?!](?: |$)")
    return sample.filter(has_english | (foreign > 0) | is_accented | is_sentence)


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _rate_languages(sample: pa.LargeStringArray, script: str) -> tuple[list[str], np.ndarray]:
    """The script's languages and MULTILINGUAL, and each text's probability of each."""
    names = [*CODES[script], MULTILINGUAL]
    columns = {code: column for column, code in enumerate(CODES[script].values())}
    columns |= {label: columns[code] for label, code in SAME_LANGUAGE.get(script, {}).items()}
    identifier, chances = _load_identifier(), np.zeros((len(sample), len(names)))
    for row, text in enumerate(sample.to_pylist()):
        for label, chance in identifier.rank(text)[:8]:
            chances[row, columns.get(label, -1)] += chance
    return names, chances
