"""The rules that keep what a text says: negations, names, codes, and the forms of a word."""

import pytest

from tests.support.words import terms_of_each, words_of_each


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("chinese", "不好吃，不新鲜", "不好吃 不新鲜"),
        ("chinese", "這個不好吃，也不新鮮", "不好吃 不新鮮"),
        ("chinese", "不是很好吃 没有餐具 没给筷子", "不是很好吃 没有餐具 没给筷子"),
        ("chinese", "汤不好喝，很不满意", "汤 不好喝 不满意"),
        ("chinese", "不，好吃。不错", "好吃 不错"),
        ("english", "Review: 不好吃", "review 不好吃"),
        ("japanese", "美味しくない。カードが使えません", "美味しくない カード 使えません"),
        ("thai", "อาหารไม่อร่อย", "อาหาร ไม่อร่อย"),
        ("chinese", "又慢又凉", "慢 凉"),
        ("chinese", "菜太咸了，又贵又少，服务很差", "菜 咸 贵 少 服务 差"),
        ("chinese", "太慢太慢，有点咸，咸了", "慢 慢 咸 咸"),
        ("chinese", "送餐太慢，太阳很大", "送餐 慢 太阳 大"),
        ("chinese", "颱風來襲導致臺灣高鐵停駛", "颱風 來襲 導致 臺灣 高鐵 停駛"),
        ("chinese", "他們從這裡學習機器翻譯", "學習 機器翻譯"),
        ("chinese", "我们学习C语言和Go，报错404", "学习 c 语言 go 报错 404"),
        ("turkish", "SINAV Sınav Işık İZMİR Instagram", "sınav sınav ışık izmir instagram"),
        ("azerbaijani", "QIZIL Qızıl", "qızıl qızıl"),
        ("greek", "ΟΔΟΣ ΚΑΙ ΟΤΑΝ", "οδος"),
        ("arabic", "فِي المَدْرَسَة", "المَدْرَسَة"),
    ],
)
def test_words(language, text, expected):
    assert words_of_each([text], language) == [expected]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("english", "My card is not working", "card|not working"),
        ("english", "Card isn’t really working", "card|not working"),
        ("english", "I haven't been able to pay", "not pay"),
        ("english", "cant pay, never received cash", "not pay|never received|cash"),
        ("english", "No, cards work", "cards|work|cards work"),
        ("english", "not sure why cards fail", "cards|fail|cards fail"),
        ("german", "Die Karte funktioniert nicht.", "karte|funktioniert nicht"),
        ("french", "La carte ne fonctionne pas", "carte|fonctionne pas"),
        ("russian", "карта не работает", "карта|не работает"),
        ("english", "I rebooted the modem. Router off.", "rebooted|modem|rebooted modem|router"),
        ("english", "modem, router; cable (fast) - slow—dead", "modem|router|cable|fast|slow|dead"),
        ("english", "U.S. node.js", "u.s.|node.js|u.s. node.js"),
        ("chinese", "味道。速度，服务态度", "味道|速度|服务态度"),
        ("hindi", "किताब। कीमत", "किताब|कीमत"),
    ],
)
def test_pairs_keep_negations_and_stay_within_a_clause(language, text, expected):
    assert terms_of_each([text], language, ngram_range=(1, 2)) == [set(expected.split("|"))]


def test_a_list_of_ones_own_keeps_negations_too():
    found = terms_of_each(["not good, 不好吃"], stop_words=["the"], ngram_range=(1, 2))
    assert found == [{"not", "good", "not good", "不好吃"}]


def test_a_negation_is_one_of_the_words_of_an_ngram():
    texts = ["card is not working", "pay not"]
    assert terms_of_each(texts) == [{"card", "working"}, {"pay"}]
    assert terms_of_each(texts, ngram_range=(2, 2)) == [{"not working"}, set()]
    assert terms_of_each(texts, ngram_range=(3, 3)) == [{"card not working"}, set()]


NAMES = {
    "Go channels deadlock": "go channels deadlock",
    "errors in Go, and Go's tools": "errors go go tools",
    "Using Go Modules": "go modules",
    "C compiler, pointers in C.": "c compiler pointers c",
    "R: plots fail": "r plots fail",
    "vitamin D dose": "vitamin d dose",
    "the US economy and US GDP": "us economy us gdp",
    "IT support": "it support",
    "WHO warns of flu": "who warns flu",
    "the CAN bus in May": "can bus may",
    "error 404 or a 500 error": "error 404 500 error",
    "Go to settings and tell us who it is": "settings",
    "How to Make a Map": "map",
    "PLEASE HELP US FIX IT NOW": "help fix",
    "cards are NOT ALL SO bad": "cards bad",
    "by J. Smith, at 30 C, if N = 5": "smith",
    "paid 500 dollars": "paid dollars",
}


def test_case_and_context_tell_names_from_stop_words():
    assert dict(zip(NAMES, words_of_each(list(NAMES)), strict=True)) == NAMES


def test_a_name_may_be_a_stop_word_of_the_texts_language():
    assert words_of_each(["eu apoio a EU e o OS novo"], "portuguese") == ["apoio eu os novo"]


def test_a_code_is_a_word_if_documents_share_it():
    texts = ["KB5034441 fails with 0x80070643 0xdead 0xdead", "kb5034441 0x80070643 3f9a2b7c1d"]
    shared = {"kb5034441", "0x80070643"}
    assert terms_of_each(texts) == [{"fails", *shared}, shared]


def test_a_text_with_no_word_may_count_what_it_has():
    texts = ["👍👍🏽", "OK, thanks!", "???", "12.50", "thanks for cards", "the acme", "ok"]
    expected = [{"👍"}, {"thanks"}, {"???"}, {"12.50"}, {"cards"}, set(), set()]
    texts, expected = [*texts, "ann@example.org", "555-010-0199"], [*expected, set(), set()]
    assert terms_of_each(texts, count_wordless=True, extra_stop_words=["acme", "OK"]) == expected


@pytest.mark.parametrize(
    ("language", "groups"),
    [
        ("russian", "доставкой,доставка,доставку,доста́вка цена,цены,цен ёлка,елка стол столица"),
        ("ukrainian", "картка,картки,картці помилка,помилок"),
        ("czech", "zásilka,zásilky,zásilkou hrad hra,hry"),
        ("german", "haus,häuser,hauses karten,karte straße,strasse bar bär"),
        ("spanish", "luz,luces casa,casas caso,casos puerto puerta"),
        ("italian", "pacco,pacchi pasta pasto"),
        ("french", "état,etat,états port porte"),
        ("greek", "οδός,οδος κάρτα,κάρτες"),
        ("arabic", "كتاب,الكتاب,كِتَاب أخبار,اخبار"),
        ("persian", "کیف,كيف"),
        ("hebrew", "שלום,שָׁלוֹם"),
        ("romanian", "școală,şcoală"),
        ("chinese", "臺灣,台湾"),
        ("english", "hamas hama securities security earnings earning savings saving"),
    ],
)
def test_forms_are_one_term_shown_as_the_commonest(language, groups):
    forms = [group.split(",") for group in groups.split()]
    texts = [" ".join([*group, group[0]]) for group in forms]
    assert terms_of_each(texts, language) == [{group[0]} for group in forms]


def test_english_words_beside_another_language_keep_their_plurals():
    texts = ["the printers printer printer", "Häuser Haus Haus"]
    assert terms_of_each(texts, "english", "german") == [{"printer"}, {"haus"}]
