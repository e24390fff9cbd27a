from itertools import product

import pytest

from gpu_topics.corpus import as_texts
from gpu_topics.terms import TermSettings, count_terms, detect_languages, learn_settings


def learn_vocabulary(docs, languages=None):
    texts = as_texts(docs)
    settings = learn_settings(TermSettings(languages or detect_languages(texts)), texts)
    return settings, set(count_terms(texts, settings).vocabulary.to_pylist())


def test_a_name_is_no_plural():
    docs = [
        "Fans watched the Dolphins win",
        "Another defeat for the Dolphins",
        "A dolphin swam past the Americans",
        "Shops serve the Americans and an American",
        "Letters from Tomas reached Toma",
        "Prices of Cards Rise",
        "Sales of Cards Fall",
        "a card",
    ]
    settings, vocabulary = learn_vocabulary(docs)
    assert settings.proper_names == ("dolphins",)  # the saved list has no word of one text
    assert {"dolphins", "dolphin"} <= vocabulary
    assert len({"americans", "american"} & vocabulary) == len({"cards", "card"} & vocabulary) == 1


# A language with no list anywhere, one with a short one, and one that passes for a listed one.
CASES = {
    "belarusian": (
        "Чаму {} не працуе і што з {} рабіць|Я чакаю {} але яшчэ няма {}|Калі будзе {} для {}",
        "картка рахунак пераклад|пасылка кур'ер дастаўка|квіток цягнік вакзал",
        "не што але для",
    ),
    "afrikaans": (
        "Die {} van my {} werk nie|Ek het 'n {} met die {}|Hoekom is daar nie {} vir {} nie",
        "kaart rekening betaling|pakkie koerier aflewering|trein stasie kaartjie",
        "die van nie ek het met vir daar",
    ),
    "dutch": (
        "Ich höb ein {} mit de {}|Dat {} is neet veur de {}|Wie kèn ich {} oet ein {} haole",
        "kaart raekening betaling|pekske koerier levering|trein statie perron",
        "ich höb ein mit veur oet",
    ),
}


def write_docs(language):
    frames, subjects, _ = (part.split("|") for part in CASES[language])
    pairs = [pair for words in subjects for pair in product(words.split(), repeat=2)]
    return [frame.format(*pair) for frame in frames for pair in pairs]


@pytest.mark.parametrize("language", CASES)
def test_function_words_go_and_subjects_stay(language):
    _, vocabulary = learn_vocabulary(write_docs(language), (language,))
    assert not vocabulary & set(CASES[language][2].split())
    assert vocabulary >= set(CASES[language][1].replace("|", " ").split())


def test_a_listed_language_learns_no_stop_words():
    things = ["App", "Karte", "Bus", "Uhr", "Tür", "Rechnung", "Lieferung", "Bestellung"]
    docs = [f"Die {a} ist neu und die {b} ist da".lower() for a, b in product(things[3:], things)]
    assert learn_vocabulary(docs, ("german",))[0].learned_stop_words == ()


@pytest.mark.parametrize("docs", [[], [""], ["ja"], ["the 12", "!"]])
def test_nothing_is_learned_from_next_to_nothing(docs):
    settings = TermSettings(("english", "icelandic"))
    assert learn_settings(settings, as_texts(docs)) == settings
