import subprocess
import sys

import pytest

from bench.corpora import corpora_folder, load_corpus
from gpu_topics.corpus import as_texts
from gpu_topics.terms import detect_languages, needs_multilingual_encoder, resolve_languages

SENTENCES = {
    "english": "The council has voted for a new bridge|Why is my card not working|Oil prices rise",
    "german": "Der Rat stimmt für eine neue Brücke|Warum geht meine Karte nicht|Ölpreis steigt",
    "french": "Le conseil vote pour un nouveau pont|Pourquoi ma carte ne marche pas|Pétrole cher",
    "spanish": "El consejo vota por un puente|Por qué no funciona mi tarjeta|Sube el petróleo",
    "portuguese": "O conselho votou por uma ponte|Meu cartão não funciona mais|Petróleo sobe",
    "italian": "Il consiglio ha votato per il ponte|Perché la mia carta non va|Petrolio in rialzo",
    "dutch": "De raad stemt voor een nieuwe brug|Waarom werkt mijn kaart niet|Olieprijs stijgt",
    "russian": "Совет проголосовал за новый мост|Почему моя карта не работает|Нефть дорожает",
    "ukrainian": "Рада вже проголосувала за цей міст|Чому ця картка не працює|Нафта дорожчає",
    "chinese": "市议会投票修建新桥|iPhone 15 Pro Max 发布会|油价上涨",
    "japanese": "市議会は新しい橋に賛成した|カードが使えません|原油が値上がり|東京株式市場",
    "korean": "시의회가 새 다리를 승인했다|카드가 작동하지 않아요",
    "thai": "สภาอนุมัติสะพานใหม่|ราคาน้ำมันสูงขึ้น",
    "arabic": "صوت المجلس على جسر جديد في المدينة|ارتفاع أسعار النفط",
    "hindi": "परिषद ने नए पुल के लिए मतदान किया|तेल महंगा",
}
NEAR_OTHERS = {
    "afrikaans": "My kaart werk nie meer by die winkel nie|Ek wag nog steeds vir my pakkie",
    "belarusian": "Мая картка больш не працуе ў краме|Я ўсё яшчэ чакаю сваю пасылку",
    "icelandic": "Borgarráð samþykkir nýja brú|Kortið virkar ekki í búðinni",
    "azerbaijani": "Kartım mağazada artıq işləmir|Mən hələ də bağlamamı gözləyirəm",
    "basque": "Nire txartelak ez du dendan funtzionatzen gaur goizetik hona|"
    "Oraindik nire paketearen zain nago eta inork ez dit erantzuten",
    "nepali": "मेरो कार्डले पसलमा काम गरेको छैन|म अझै मेरो पार्सल पर्खिरहेको छु",
}


def docs(language, times=10):
    return SENTENCES[language].split("|") * times


@pytest.mark.parametrize("language", SENTENCES)
def test_a_language_is_found_without_its_relatives(language):
    corpus = docs(language) + docs(language)[:2] * 5
    assert detect_languages(as_texts(corpus)) == (language,)
    assert needs_multilingual_encoder([language]) == (language != "english")


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["", "123", "😀"],
        ["linq sql join os x", "qt ui thread", "svn merge en masse", "git la la land"] * 10,
        ["war die man hat", "son car van door", "government election vote minister"] * 10,
        ["banana mango papaya kiwi", "pizza pasta lasagna risotto", "aorta femur tibia"] * 10,
        ["Rio de Janeiro beats La Paz", *["Oil prices rise"] * 20],
        ["The decay α → β γ of the nucleus", "Café opens in town", "Markets fall", "Rain due"] * 10,
        ["https://example.de/der/die/und"] * 10,
    ],
)
def test_english_stays_english(texts):
    assert detect_languages(as_texts(texts)) == ("english",)


def test_a_few_words_stay_with_their_scripts_main_language():
    assert detect_languages(as_texts(["доставка", "доставкой", "доставку"])) == ("russian",)


def test_mixed_corpora_list_the_most_common_first_and_ignore_strays():
    corpus = docs("chinese", 300) + docs("english", 900) + docs("german", 150) + docs("thai", 2)
    assert detect_languages(as_texts(corpus)) == ("english", "chinese", "german")


@pytest.mark.parametrize("language", NEAR_OTHERS)
@pytest.mark.parametrize("english", [0, 40])
def test_a_language_is_not_taken_for_its_neighbor(language, english):
    corpus = NEAR_OTHERS[language].split("|") * 5 + docs("english", english)
    assert set(detect_languages(as_texts(corpus))) == {language, *["english"] * bool(english)}


def test_plain_english_loads_no_dictionary_or_identifier():
    script = """
import sys
from gpu_topics.corpus import as_texts
from gpu_topics.terms import *
texts = as_texts(["Why is my card not working?", "The café’s prices rose", "It is fine"] * 30)
count_terms(texts, learn_settings(TermSettings(detect_languages(texts)), texts))
print({"icu4py", "opencc", "py3langid", "rjieba", "simplemma", "stopwordsiso"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("auto", ("english",)),
        (None, ("english",)),
        ("multilingual", ("english", "multilingual")),
        ("German", ("german",)),
        ("chinese (simplified)", ("chinese",)),
        ("pt_BR", ("portuguese",)),
        (["zh", "en", "english"], ("chinese", "english")),
        (["auto", "fr"], ("english", "french")),
    ],
)
def test_resolve_languages(language, expected):
    assert resolve_languages(language, as_texts(docs("english"))) == expected


@pytest.mark.parametrize("language", ["klingon", ["en", "xx"], 3])
def test_an_unknown_language_lists_the_choices(language):
    with pytest.raises(ValueError, match=r"Unknown language.*'multilingual'.*german"):
        resolve_languages(language, as_texts([]))


@pytest.mark.slow
@pytest.mark.skipif(corpora_folder() is None, reason="needs GPU_TOPICS_CORPORA")
@pytest.mark.parametrize(
    "name", ["20ng", "agnews_test", "banking77", "stackoverflow", "octis_bbc", "zh_thucnews_titles"]
)
def test_benchmark_corpora(name):
    expected = "chinese" if name.startswith("zh_") else "english"
    assert detect_languages(as_texts(load_corpus(name).texts)) == (expected,)
