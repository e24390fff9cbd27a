"""Without --text-column, a file gives the clean file's rows or an error that names the doubt."""

import pytest

from gpu_topics.runtime.errors import InputError
from tests.support.tables import as_csv, cells, workbook

TEXTS = [
    "My card has not arrived yet",
    "I was charged twice for one order",
    "Thanks",
    "How do I reset the PIN of my card?",
    "The app crashes when I open it",
    "Where is the refund that you promised?",
    "Why was the transfer declined today?",
    "I want to close my account for good",
]
CHINESE = ["国足昨晚在主场战胜日本队", "央行宣布下调存款准备金率", "这家店的外卖送得太慢了"]


def numbered(*names, texts=TEXTS):
    body = [[f"T-{n}", text, f"2024-05-0{n + 1}"] for n, text in enumerate(texts)]
    return [list(names), *(row[: len(names)] for row in body)]


def alone(name, texts=TEXTS):
    return [[name], *([text] for text in texts)]


CLEAN = [
    numbered("id", "text", "date"),
    numbered("Nr", "Anliegen", "Eingang"),
    numbered("Respondent", "What would you like us to change?"),
    numbered("Q1", "Q2"),
    numbered("", "0"),
    numbered("编号", "内容", texts=CHINESE),
    alone("text"),
    alone("Customer feedback", TEXTS[2:]),
    alone("Anliegen"),
    alone("0"),
    alone("正文", CHINESE),
    alone("query", ["red shoes", "socks", "cheap hats"]),
]
TITLES = [
    [["Exported on", "2024-05-01", ""]],
    [["Tickets"]],
    [["Support tickets of May 2024, all queues"], []],
    [["Source", "Zendesk"], ["Rows", "8"]],
    [["Report", "Spring", "final"]],
]


def saved(rows, name):
    return workbook(data=rows) if name.endswith("xlsx") else as_csv(rows)


@pytest.mark.parametrize("rows", CLEAN, ids=lambda rows: "-".join(rows[0]))
@pytest.mark.parametrize("start", ["", "sep=,\r\n", '"sep=,"\n'])
def test_a_clean_table_needs_no_option(read, rows, start):
    assert cells(read(start + as_csv(rows))) == rows


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("title", TITLES, ids=lambda rows: rows[0][0])
def test_a_title_never_becomes_the_header_unsaid(read, caplog, title, name):
    for rows in CLEAN:
        caplog.clear()
        try:
            found = cells(read(saved(title + rows, name), name))
        except InputError as error:
            assert "--text-column" in str(error) or "--delimiter" in str(error)
        else:
            found = [row[: len(rows[0])] for row in found]  # a wider title adds an empty column
            assert found == rows or "is taken as" in caplog.text, rows[0]


def test_a_wide_title_above_a_plain_header_is_left_out(read):
    for title in TITLES:
        assert cells(read(as_csv(title + CLEAN[0]))) == CLEAN[0]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("rows", CLEAN, ids=lambda rows: "-".join(rows[0]))
def test_the_first_row_of_a_table_without_a_header_is_not_lost(read, caplog, rows, name):
    content = saved(rows[1:], name)
    try:
        read(content, name)
    except InputError as error:
        assert "--no-header" in str(error)
    else:
        assert "--no-header" in caplog.text
    assert cells(read(content, name, no_header=True))[1:] == rows[1:]


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 2)])
def test_stray_quotes_do_not_join_rows(read, delimiter, order):
    rows = numbered("id", "text", "date", texts=['"my card', "is late", 'a screen of 15"', *TEXTS])
    rows = [[row[at] for at in order] for row in rows]
    content, name = "\n".join(map(delimiter.join, rows)), "a.tsv" if delimiter == "\t" else "a.csv"
    with pytest.raises(InputError, match=r"my card.*--no-quotes"):
        read(content, name, text_column="text")
    assert cells(read(content, name, no_quotes=True)) == rows
    assert len(cells(read(content, name, no_quotes=False))) == len(rows) - 2


@pytest.mark.parametrize("delimiter", "\t,")
def test_texts_of_several_lines_are_not_taken_for_joined_rows(read, delimiter):
    rows = numbered("id", "text", texts=["Hello\nthanks, Bob", "Dear all\n\tmy card", *TEXTS])
    for table in (rows, [row[::-1] for row in [*rows, ["T-9", "Well, it is\tlate\nagain"]]]):
        assert cells(read(as_csv(table, delimiter=delimiter))) == table
