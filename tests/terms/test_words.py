import pytest

from gpu_topics.corpus import as_texts
from gpu_topics.terms import TermSettings, count_terms
from tests.support.words import words_of_each


def vocabulary(text, language="english", **settings):
    counts = count_terms(as_texts([text]), TermSettings((language,), **settings))
    return dict(zip(counts.vocabulary.to_pylist(), counts.matrix.toarray()[0], strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C#/F# and (COVID-19) on .NET or Node.js.", "c++ c# f# covid-19 .net node.js"),
        ("C/C++ ASP.NET c#.net mod_rewrite GPT-3.5", "c++ asp.net c# .net mod_rewrite gpt-3.5"),
        ("AT&T's U.S.-led 5G, 3D and H2O", "at&t u.s. led 5g 3d h2o"),
        ("Thanks, I really don't think we’d also won't; it's John's, e.g. etc.", "john"),
        ("computer web research system interest fire bill", None),
        ("mine name number problem information state work home", None),
        ("12 3.14 1,000 50% $20 2nd 1990s 10am 3.5mm 2-1 1e-5 1000000 ½ --- ... !!! 😀", ""),
        ("see https://a.example/b?c=d,e www.site.example/path <ann@cs.example.edu>", ""),
        ("ftp.cs.example.edu example.org/page Amazon.com", "amazon"),
        ("logo data:image/png;base64,iVBORw/Kggo+AAAnSU==", "logo"),
        ("glit" + "\u0301\u0316" * 50 + "ch", "glitch"),
        ("<p>fish&nbsp;&amp;chips</p> can&#39;t <br/>", "fish chips"),
        (r"$\mathbb{R}^n$ x_i Schr\"odinger \emph{wave}", "schrodinger wave"),
        ("M" + "AX>'" * 15 + " aaaaargh " + "z" * 50, ""),
        ("end.Start rock--paper left/right", "end start rock paper left right"),
        ("_stress_ 'quoted' #tag", "stress quoted tag"),
        ("Café cafe\u0301 ＧＰＵ ﬁle Pixel™ hy\xadphen", "café café gpu file pixel hyphen"),
        ("nul\0byte form\ffeed no\xa0break zero\u200bwidth", "nul byte form feed break zero width"),
        ("O'Brien l'état d’Europe", "o'brien état europe"),
        ("हिन्दी भाषा مُحَمَّد தமிழ் کتاب\u200cها ёлка 한국어", None),
    ],
)
def test_word_rules(text, expected):
    assert words_of_each([text]) == [text if expected is None else expected]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("chinese", "我们在北京大学研究人工智能。", "北京大学 研究 人工智能"),
        ("chinese", "这个iPhone手机的价格是3000，the best！猫", "iphone 手机 价格 best 猫"),
        ("english", "Tickets to 北京的机场", "tickets 北京 机场"),
        ("japanese", "政府は経済について議論している。ﾃﾞｰﾀ", "政府 経済 議論 データ"),
        ("thai", "อาหารอร่อยมากและน้ำ", "อาหาร อร่อย น้ำ"),
        ("korean", "그리고 한국어를 학교에서", "한국어 학교"),
        ("french", "Qu'est-ce que l'économie a-t-elle gagné aujourd'hui", "économie gagné"),
        ("german", "Die Straße war nicht für Fußgänger", "straße fußgänger"),
        ("turkish", "İstanbul'da bir köprü", "istanbul köprü"),
    ],
)
def test_languages(language, text, expected):
    assert words_of_each([text], language) == [expected]


def test_english_keeps_its_words_beside_other_languages():
    texts = ["The man will die in the war", "Der Mann war nicht in die Stadt", "car war"]
    assert words_of_each(texts, "english", "german", "french") == [
        "man die war",
        "mann stadt",
        "car war",
    ]


def test_case_and_own_stop_words():
    assert words_of_each(["The NASA Rover"], lowercase=False) == ["NASA Rover"]
    assert words_of_each(["The NASA Rover"], stop_words=["Rover"]) == ["the nasa"]


@pytest.mark.parametrize(
    ("language", "pairs"),
    [
        ("english", "card:cards city:cities box:boxes class:classes movie:movies cache:caches"),
        ("english", "bus:buses virus:viruses gpu:gpus api:apis case:cases tie:ties hero:heroes"),
        ("english", "child:children matrix:matrices life:lives x-ray:x-rays topic:topics ad:ads"),
        ("french", "journal:journaux bateau:bateaux voiture:voitures"),
        ("spanish", "canción:canciones ciudad:ciudades casa:casas"),
        ("portuguese", "eleição:eleições jornal:jornais"),
        ("german", "zeitung:zeitungen"),
    ],
)
def test_a_plural_joins_its_singular_under_the_more_used_form(language, pairs):
    singulars, plurals = zip(*(pair.split(":") for pair in pairs.split()), strict=True)
    for shown, other in ((singulars, plurals), (plurals, singulars)):
        text = " ".join([*other, *shown, *shown])
        assert vocabulary(text, language) == dict.fromkeys(shown, 3)


def test_lookalikes_of_plurals_stay_apart():
    text = (
        "news new windows window physics physic aids aid ios io https http bus bu does doe "
        "economics economic loss los basis base july julie dose dos rails"
    )
    assert vocabulary(text, stop_words=[]) == dict.fromkeys(text.split(), 1)


def test_an_ngram_is_shown_as_it_is_written():
    text = "neural networks neural networks neural network layer networks"
    found = vocabulary(text, ngram_range=(2, 2))
    assert found == {
        "neural networks": 3,
        "networks neural": 2,
        "network layer": 1,
        "layer networks": 1,
    }


@pytest.mark.parametrize("size", [300_000, pytest.param(50_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("unit", "expected"),
    [("cats dog ", ["cats", "dog"]), ("cats,dog.", ["cats", "dog"]), ("x", []), ("北京", ["北京"])],
)
def test_one_huge_document(unit, expected, size):
    repeats = size // len(unit.encode())
    assert vocabulary(unit * repeats) == dict.fromkeys(expected, repeats)
