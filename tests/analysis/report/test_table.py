"""The first screen, the table and the filters, against pandas and the model's own tables."""

import copy

import numpy as np
import pandas as pd
import pytest

from tests.support.report import (
    BEST,
    BLANKS,
    BURST_WEEK,
    BURSTING,
    FADING,
    RISING,
    THIN_WEEK,
    VOLUMES,
    WORST,
    fit_model,
    list_documents,
    make_corpus,
    name_week,
    topic_of,
)


def count_by(documents, column, prefix=""):
    sizes = documents[column].value_counts()
    return {f"{prefix * (key >= 0)}{key}": size for key, size in sizes.items()}


def is_in(documents, place):
    return documents.places.map(lambda places: place in places)


def list_bars(reader, selector):
    """The weeks at which a path of a chart has a shape."""
    script = "paths => paths.map(path => path.getAttribute('d')).join('')"
    shapes = reader.page.eval_on_selector_all(selector, script).split("M")[1:]
    return {int(float(shape.split()[0])) for shape in shapes}


def test_it_opens_on_the_groups_with_their_topics_inside(reader):
    documents = list_documents()
    assert reader.counts() == count_by(documents, "group", "g")
    inside = documents.query("group == 0")
    assert all(reader.names[str(topic)] in reader.text("#row-g0") for topic in set(inside.topic))
    reader.page.click("#row-g0 .twisty")
    assert reader.counts() == count_by(documents, "group", "g") | count_by(inside, "topic")
    assert reader.page.is_hidden("#details")


def test_groups_have_the_names_that_they_were_given(open_report, tmp_path):
    (table, embeddings), model = make_corpus(), copy.copy(fit_model())
    model.group_topics({"Pair": [0, 1], "Alone": [2]})
    reader = open_report(model.report(tmp_path / "r.html", table.text, embeddings=embeddings))
    titles = {model.group_titles_[group] for group in model.groups_ if group >= 0}
    assert {*reader.column("title").values()} == titles | {"No topic"} > {"Pair", "Alone"}
    reader.visit(topic=2)
    assert (reader.text("#path button"), reader.text("#heading")) == ("Alone", model.titles_[2])


def test_the_findings_are_links_to_the_heads_of_the_models_tables(reader):
    model, table = fit_model(), make_corpus()[0]
    is_written = table.text != " "
    drivers = model.drivers(table.stars.where(is_written)).query("Direction != 'unclear'")
    bursts = model.bursts(table.date.where(is_written))

    def names(topics):
        return [reader.names[str(topic)] for topic in topics]

    assert reader.texts("#largest a") == names(range(4))
    assert reader.texts("#drivers a") == names(map(topic_of, [WORST, BEST]))
    assert set(reader.texts("#drivers a")) == set(names(drivers.Topic))
    assert reader.texts("#bursts a") == names(bursts.Topic.unique())
    assert reader.box("#findings")["y"] < reader.box("#map")["y"]

    reader.page.click("#drivers a")
    worst = drivers.set_index("Topic").loc[topic_of(WORST)]
    numbers = (f"{value:.2f}".replace("-", "−") for value in worst[["Difference", "Low", "High"]])
    assert "Lower than the rest: {} ({} to {}).".format(*numbers) in reader.text("#details")
    assert set(reader.texts(".card .text")[:3]) == set(table.text[worst.Rows])

    reader.page.click(f"#bursts a:has-text('{names([topic_of(BURSTING)])[0]}')")
    burst = bursts.set_index("Topic").loc[topic_of(BURSTING)]
    assert reader.address()["from"] == reader.address()["to"] == name_week(BURST_WEEK)
    assert f"{burst.Observed} documents, {burst.Expected:.0f} expected" in reader.text("#details")
    assert set(reader.texts(".card .text")[:3]) == set(table.text[burst.Rows])


def test_the_outcome_or_a_class_is_a_column_that_sorts(reader):
    documents = list_documents()
    reader.page.select_option("#level", "8 topics")
    reader.page.click("#sort-measure")
    reader.page.click("#sort-measure")
    means = documents.query("topic >= 0").groupby("topic").stars.mean().sort_values()
    shown = [(key, text.lstrip("▲▼")) for key, text in reader.column("measure").items()]
    assert shown[:-1] == [(str(topic), f"{mean:.2f}") for topic, mean in means.items()]
    assert shown[0][0] == str(topic_of(WORST))
    assert reader.text("#row-all .measure") == f"{documents.stars.mean():.2f}"
    assert reader.texts("tbody .mark") == ["▼", "▲"]

    reader.page.select_option("#measure", "uk")
    shares = is_in(documents, "uk").groupby(documents.topic).mean()
    assert reader.column("measure") == {str(key): f"{v:.0%}" for key, v in shares.items()}
    assert next(iter(reader.column("measure"))) == str(shares.drop(-1).idxmin())


def test_headings_sort_by_name_and_by_trend(reader):
    reader.visit(level="topics")
    reader.page.click("#sort-name")
    assert list(reader.column("title").values())[:-1] == sorted(
        reader.names[str(t)] for t in range(8)
    )
    reader.page.click("#sort-trend")
    assert next(iter(reader.counts())) == str(topic_of(RISING))


def test_filters_act_on_the_table_the_map_and_the_documents_together(reader):
    documents = list_documents()
    kept = documents[documents.week.between(2, 5) & is_in(documents, "uk")]
    reader.page.select_option("#from", name_week(2))
    reader.page.select_option("#to", index=5)
    reader.page.select_option("#class", "uk")
    assert reader.counts() == count_by(kept, "group", "g")
    assert reader.text("#found") == f"{len(kept)} of {len(documents):,} documents"
    assert reader.text("#row-all .measure") == f"{kept.stars.mean():.2f}"
    assert reader.download().Row.astype(int).tolist() == kept.index.tolist()

    reader.page.click("#row-g1")
    for facts in reader.texts(".card .facts"):
        row = kept.query("group == 1").loc[int(facts.split("row ")[1])]
        assert facts.startswith(f"{row.date.date()} · usa, uk")

    filters = {name: reader.address()[name] for name in ("from", "to", "class")}
    for row, is_colored in [(kept.index[0], True), (documents.index[-1], False)]:
        assert (np.ptp(reader.color_at(*reader.look_at(row, 3, **filters))) > 40) == is_colored
    reader.page.click("#clear")
    assert reader.counts() == count_by(documents, "group", "g")


def test_marks_agree_with_the_curve_and_have_a_key(reader):
    reader.visit(level="topics")
    arrows = reader.column("trend")
    assert (arrows[str(topic_of(RISING))], arrows[str(topic_of(FADING))]) == ("↗", "↘")
    documents = list_documents().query("week != @THIN_WEEK")
    shares = pd.crosstab(documents.week, documents.topic, normalize="index")
    for topic, arrow in arrows.items():
        slope = np.polyfit(shares.index, shares[int(topic)], 1)[0]
        assert arrow in ("", "↗" if slope > 0 else "↘")
    assert list_bars(reader, f"#row-{topic_of(RISING)} .split") == {17}
    assert list_bars(reader, f"#row-{topic_of(BURSTING)} .burst") == {BURST_WEEK}
    assert f"higher or lower since {name_week(17)}" in reader.text("#key")
    assert "burst" in reader.text("#key")

    reader.page.select_option("#class", "uk")  # the tests were of all documents
    assert set(reader.column("trend").values()) == {""}
    assert reader.page.locator("tbody :is(.burst, .mark)").count() == 0


def test_no_arrow_points_against_the_bars(open_report, tmp_path):
    # One busy week with none of the topic outweighs its fall over all the others.
    table, embeddings = make_corpus()
    topic, weeks = topic_of(WORST), np.zeros(len(table))
    is_own = np.array(fit_model().topics_) == topic
    own, others = np.flatnonzero(is_own), np.flatnonzero(~is_own)
    weeks[own] = np.resize(np.repeat([1, 2, 3, 4, 5, 6, 7], [10, 9, 8, 4, 3, 2, 1]), len(own))
    weeks[others[:350]] = np.arange(350) % 7 + 1
    assert fit_model().trends(weeks, split=4).set_index("Topic").Trend[topic] == "rising"
    path = fit_model().report(
        tmp_path / "r.html", table.text, embeddings=embeddings, timestamps=weeks
    )
    assert open_report(path, "#level=topics").column("trend")[str(topic)] == ""


@pytest.mark.parametrize("chart", ["#row-g0", "#details"])
def test_gaps_are_gaps_and_thin_periods_look_uncertain(reader, chart):
    filled = set(list_documents().week)
    reader.visit(topic="g0")
    assert list_bars(reader, f"{chart} path.base") == filled == {*VOLUMES, THIN_WEEK}
    assert list_bars(reader, f"{chart} path.gap") == set(range(35)) - filled
    assert list_bars(reader, f"{chart} path:is(.solid, .burst, .thin)") == filled
    assert list_bars(reader, f"{chart} path.thin") == {THIN_WEEK}


def test_pointing_at_a_period_reads_it(reader):
    reader.visit(topic="g0")
    reader.page.locator(".plot").scroll_into_view_if_needed()
    box = reader.box(".plot")
    for week, words in [(12, "no documents at all"), (THIN_WEEK, "too few to be sure")]:
        reader.page.mouse.move(box["x"] + box["width"] * (week + 0.5) / 35, box["y"] + 40)
        assert reader.text("#reading").startswith(f"Week of {name_week(week)}: ")
        assert reader.text("#reading").endswith(words)


def test_the_header_has_the_dates_of_the_first_and_last_document(reader):
    dates = list_documents().date
    assert dates.min().day_name() != "Monday"
    assert f"{dates.min().date()} to {dates.max().date()}" in reader.text("#summary")


def test_blank_rows_are_counted_apart_and_make_no_trend(reader):
    outliers = list_documents().query("topic == -1")
    reader.page.click("#row--1")
    assert f"{BLANKS} blank rows" in reader.text("#summary")
    assert reader.text("#size").startswith(f"{len(outliers)} documents")
    reader.page.click(".more")
    assert sorted(reader.texts(".card .text")) == sorted(outliers.text)
    assert reader.column("trend")["-1"] == ""
    reader.page.focus("#period-slider")
    reader.page.keyboard.press("End")
    assert reader.text("#reading").endswith(f"{(outliers.week == 34).sum()} of {VOLUMES[34]}")
