import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_topics.corpus import as_texts
from gpu_topics.corpus.lines import RecurringLines, find_recurring_lines
from tests.support.themes import themed_documents

BODIES = themed_documents(60).docs
FOOTER = "This message is confidential and meant for its addressee alone."


def strip(docs):
    texts = as_texts(docs)
    return find_recurring_lines(texts).strip(texts).to_pylist()


@pytest.mark.parametrize(
    "form",
    ["{}\n" + FOOTER, FOOTER + "\r\n\r\n{}\r\n", "{}\n\nRegards,\n  Support  \n", "{}\n本邮件保密"],
)
def test_lines_that_many_texts_share_go(form):
    assert strip([form.format(body) for body in BODIES]) == BODIES


def test_a_text_with_nothing_else_keeps_its_rarest_lines():
    docs = [f"{body}\n{FOOTER}" for body in BODIES] + [f"{b}\nOut of office" for b in BODIES[:20]]
    rest = strip([*docs, FOOTER, f"12:30\n{FOOTER}", f"Out of office\n{FOOTER}", ""])[-4:]
    assert rest == [FOOTER, f"12:30\n{FOOTER}", "Out of office", ""]


@pytest.mark.parametrize(
    "docs",
    [
        [f"Ticket {number}\nThe printer on the second floor has no toner." for number in range(60)],
        [f"Hi,\nI forgot my password and cannot log in.\n{body[:12]}" for body in BODIES],
        [f"{body}\n{FOOTER if row < 3 else ''}" for row, body in enumerate(BODIES)],
        BODIES,
    ],
)
def test_a_repeated_message_and_a_rare_line_stay(docs):
    assert strip(docs) == docs


def test_the_saved_form_holds_no_text_and_never_changes():
    lines = find_recurring_lines(as_texts([f"{body}\n{FOOTER}" for body in BODIES]))
    assert lines.to_json() == [["41ec26059b73a590", len(FOOTER), 60]]
    assert RecurringLines.from_json(json.loads(json.dumps(lines.to_json()))) == lines


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from([FOOTER, f" {FOOTER}\r", "é", "", "7", "own"])), max_size=6)
)
def test_stripping_equals_a_plain_loop(documents):
    def expected(lines):
        own = [line for line in lines if line.strip() != FOOTER]
        is_stripped = len(own) < len(lines) and any(map(str.isalpha, own))
        return "\n".join(own).strip() if is_stripped else "\n".join(lines)

    known = find_recurring_lines(as_texts([f"{body}\n{FOOTER}" for body in BODIES]))
    texts = as_texts(["first", *("\n".join(lines) for lines in documents)])[1:]
    assert known.strip(texts).to_pylist() == [expected(lines) for lines in documents]
