"""What a query finds, and what is downloaded."""

import copy

import pytest

from tests.support.browser import HOSTILE
from tests.support.report import ODD_TEXTS, fit_model, list_documents, make_corpus


def find_rows(reader, query):
    reader.visit(search=query)
    if reader.page.is_visible("#read"):
        reader.page.click("#read")
    return sorted(int(facts.split("row ")[1]) for facts in reader.texts(".card .facts"))


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("rice", [0, 1]),
        ("PRICE", [2]),
        ("field", [0]),
        ("company box", [5, 6]),
        ("companies, boxes", [5, 6]),
        ("new", [7]),
        ("news", [6]),
        ("crude oil", [3, 4, 5]),
        ('"crude oil"', [3, 5]),
        ("“crude oil” box", [5]),
        ('"crude oil', [3, 4, 5]),
        ("oil;crude", [3, 4, 5]),
        ("c++ u.s. e-mail", [7]),
        ("送餐，太慢", [8, 9]),
        ("「送餐太慢」", [8]),
        ("餐员", [9]),
        ("iphone", [9]),
        ("phone", []),
        ("😀", [9]),
        ("(.*", []),
    ],
)
def test_a_query_finds_whole_words_phrases_and_parts_of_unspaced_text(reader, query, rows):
    assert find_rows(reader, query) == rows
    assert reader.text("#found").startswith(f"Found in {len(rows)} of")


def test_a_pasted_name_finds_its_topic(reader):
    info = fit_model().get_topic_info().set_index("Topic")
    for name in (reader.names["3"], info.Name[3], ", ".join(info.Representation[3])):
        reader.search(name)
        assert reader.counts("matches")["3"] > 0


def test_a_name_that_only_other_topics_documents_use_finds_its_topic(open_report, tmp_path):
    (table, embeddings), model = make_corpus(), copy.copy(fit_model())
    topic = min({*range(8)} - {*model.topics_[: len(ODD_TEXTS)]})
    model.set_topic_labels({topic: "Crude oil"})
    path = model.report(tmp_path / "r.html", table.text, embeddings=embeddings)
    reader = open_report(path, "#level=topics&search=crude+oil")
    assert reader.counts("matches") == {str(topic): model.topic_sizes_[topic]}


def test_the_details_follow_the_search(reader):
    documents = list_documents()
    found = documents[documents.text.str.contains("rocket") & documents.text.str.contains("moon")]
    (topic,), (group,) = set(found.topic) - {-1}, set(found.group) - {-1}
    found = found[found.topic == topic]
    reader.search("ROCKETS moon")
    assert (
        reader.counts("matches")[f"g{group}"] == reader.counts("matches")[str(topic)] == len(found)
    )
    reader.page.click(f"#row-g{group}")
    inside = "#details section:has(h3:text('inside')) button"
    assert reader.texts(f"{inside} .number") == [str(len(found))]
    reader.page.click(inside)
    assert (
        reader.text("#size")
        == f"Found in {len(found)} of {(documents.topic == topic).sum()} documents"
    )
    sizes = list(map(int, reader.texts(f"{inside} .number")))
    assert sum(sizes) == len(found)
    reader.page.click(inside)
    assert reader.text("#size").startswith(f"Found in {sizes[0]} of")
    assert set(reader.texts(".card .text")) <= set(found.text)
    assert set(reader.texts(".card mark")) == {"rocket", "moon"}


def test_the_selection_downloads_with_text_as_text(reader):
    documents = list_documents()
    table = reader.download()
    assert table.Topic.astype(int).tolist() == documents.topic.tolist()
    assert table.Date.tolist() == documents.date.astype(str).tolist()
    assert table.Classes.tolist() == documents.places.str.join("; ").tolist()
    assert table.stars.tolist() == [f"{stars:g}".replace("nan", "") for stars in documents.stars]
    assert table.Document.tolist() == [f"'{t}" if t[0] in "=@" else t for t in documents.text]
    reader.visit(topic=2, search="today")
    wanted = documents[(documents.topic == 2) & documents.text.str.contains("today")]
    assert reader.download().Row.astype(int).tolist() == wanted.index.tolist()


def test_hostile_text_stays_text(open_report, tmp_path):
    (table, embeddings), model = make_corpus(), copy.copy(fit_model())
    name, row = f"={HOSTILE}", ODD_TEXTS.index(HOSTILE)
    model.set_topic_labels(dict.fromkeys(range(8), name))
    columns = {"classes": [name] * len(table), "outcome": table.stars, "outcome_name": name}
    path = model.report(
        tmp_path / "r.html", table.text, embeddings=embeddings, title=name, **columns
    )
    reader = open_report(path)
    assert reader.page.title() == reader.text("h1") == reader.text("#largest a") == name
    place = reader.look_at(row, search=HOSTILE)
    reader.page.mouse.move(*place)
    assert reader.texts("#tooltip p")[:2] == [name, HOSTILE]
    reader.page.mouse.click(*place)
    assert (reader.text("#heading"), reader.text("#document .text")) == (name, HOSTILE)
    assert reader.page.locator("img, b, a:not(#findings a)").count() == 0
    saved = reader.download().iloc[0]
    assert saved.Title == f"'{name}" and saved.Classes.startswith("'=") and f"'{name}" in saved


def test_without_text_topics_are_still_searched(open_report, tmp_path):
    (table, embeddings), model = make_corpus(), fit_model()
    columns = {"timestamps": table.date, "outcome": table.stars, "embeddings": embeddings}
    reader = open_report(
        model.report(tmp_path / "r.html", table.text, include_text=False, **columns)
    )
    assert reader.text("#privacy") == "This file contains no document text"
    reader.search(model.get_topic(2)[0][0])
    reader.page.click("#row-2")
    assert reader.text("#heading") == reader.names["2"]
    assert reader.page.locator(".card").count() == 0
    assert set(reader.download().Topic) == {"2"} and "Document" not in reader.download()


def test_the_policy_refuses_connections(browser, report_path):
    page = browser.new_page(offline=True)
    page.goto(report_path.as_uri())
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    page.close()
