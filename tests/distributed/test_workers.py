import copy
import os
import pickle
import signal
import time
import zlib
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from gpu_topics import BERTopic, load
from gpu_topics.corpus import as_texts, build_corpus
from tests.support.themes import themed_documents
from tests.support.tiny_encoder import save_tiny_encoder

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

THEMED = themed_documents(1200, themes=range(6)).docs
SECRET = "rocket orbit planet launch zanzibarsecret"
# Copies, blanks and a private word, each in several partitions.
DOCS = [SECRET, None, *THEMED[:600], " ", SECRET, *THEMED[600:], *THEMED[:200], "", SECRET]


class WordHashes:
    """Notes each text that it embeds in `folder`, and kills its worker once at the text `fatal`."""

    def __init__(self, folder=None, fatal=None):
        self.folder, self.fatal = folder, fatal

    def encode(self, texts):
        if self.fatal in texts:
            die_once(self.folder / "killed-embedding")
        if self.folder:
            with open(self.folder / f"{os.getpid()}.log", "a") as file:
                file.writelines(f"{text}\n" for text in texts if text != "text")
        vectors = np.zeros((len(texts), 96), np.float32)
        for row, text in enumerate(texts):
            np.add.at(vectors[row], [zlib.crc32(word.encode()) % 96 for word in text.split()], 1)
        return vectors


class FirstAxes:
    """A reducer that can kill its worker once."""

    def __init__(self, flag=None):
        self.flag = flag

    def fit(self, points):
        if self.flag:
            die_once(self.flag)
        self.axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:5]

    def transform(self, points):
        return points @ self.axes.T


def die_once(flag):
    distributed.get_worker()  # raises in the test's own process
    if not flag.exists():
        flag.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def embedded_texts(folder):
    return {log.stem: log.read_text().splitlines() for log in Path(folder).glob("*.log")}


def series(docs=DOCS, partitions=11):
    return dd.from_pandas(pd.Series(docs, dtype="string"), partitions)


def counts_by_term(model):
    topics = model.result_
    return dict(
        zip(topics.vocabulary.to_pylist(), topics.term_counts.T.toarray().tolist(), strict=True)
    )


def assert_same_fit(model, expected):
    assert model.topics_ == expected.topics_
    assert counts_by_term(model) == counts_by_term(expected)
    assert model.get_topics() == expected.get_topics()
    assert model.get_representative_docs() == expected.get_representative_docs()
    np.testing.assert_array_equal(model.result_.rare_terms, expected.result_.rare_terms)
    np.testing.assert_allclose(model.probabilities_, expected.probabilities_, atol=1e-3)


def listening():
    """The (host, port) of every socket on which this process or its descendants listen."""
    me = psutil.Process()
    sockets = (own for one in [me, *me.children(recursive=True)] for own in one.net_connections())
    return {tuple(own.laddr) for own in sockets if own.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def client():
    from gpu_topics.distributed.cluster import local_client

    before, environment = listening(), dict(os.environ)
    with local_client(2, "cpu") as client:
        client.listening_before = before
        yield client
    os.environ.clear()  # Dask leaves its workers' thread limits there
    os.environ.update(environment)


@pytest.fixture(scope="module")
def fitted(client, tmp_path_factory):
    encoder = WordHashes(tmp_path_factory.mktemp("embedded"))
    model = BERTopic(embedding_model=encoder, device="cpu", client=client).fit(series())
    model.embedded, encoder.folder = embedded_texts(encoder.folder), None
    return model


def test_our_cluster_listens_on_loopback_with_tls_and_no_http(client):
    workers = client.scheduler_info()["workers"]
    nannies = [worker["nanny"] for worker in workers.values()]
    addresses = [client.scheduler.address, *workers, *nannies]
    assert len(addresses) == 5 and all(own.startswith("tls://127.0.0.1:") for own in addresses)
    expected = {("127.0.0.1", int(address.rpartition(":")[2])) for address in addresses}
    assert listening() - client.listening_before == expected


def test_the_fit_equals_that_of_one_process(fitted):
    alone = BERTopic(embedding_model=WordHashes(), device="cpu").fit(DOCS)
    assert_same_fit(fitted, alone)
    assert fitted.titles_ == alone.titles_
    assert fitted.result_.count >= 6 and fitted.device_ == "cpu, 2 Dask workers"
    assert {"corpus", "embed", "reduce", "cluster", "assign"} <= fitted.timings_.keys()


def test_workers_embed_each_text_once(fitted):
    assert len(fitted.embedded) == 2 and str(os.getpid()) not in fitted.embedded
    embedded = Counter(text for texts in fitted.embedded.values() for text in texts)
    phrases = fitted.result_.phrases.entries.drop_null()["spelling"].to_pylist()
    assert embedded == Counter({*THEMED, SECRET}) + Counter(phrases)
    assert fitted.topics_[2:202] == fitted.topics_[-202:-2]


def test_a_save_holds_no_rare_word_and_no_client(fitted, tmp_path):
    assert "zanzibarsecret" in fitted.result_.vocabulary.to_pylist()
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert "zanzibarsecret" not in loaded.result_.vocabulary.to_pylist()
    assert loaded.topics_ == fitted.topics_
    assert loaded.client is pickle.loads(pickle.dumps(fitted)).client is None
    assert clone(fitted).client is fitted.client


def test_copies_are_found_as_on_one_device(client):
    from gpu_topics.distributed.texts import spread_corpus

    rng = np.random.default_rng(0)
    words = ["", " ", "a", "a\0b", "a\0c", "话题", *THEMED[:40]]
    docs = ["", "", *rng.choice(np.array(words, object), 200), *["a"] * 30]
    frame = series(docs, 17).to_frame("text")
    spread = spread_corpus(client, frame).in_shards(300)
    expected = build_corpus(as_texts(docs))
    for found, wanted in zip(spread.corpus.result()[1:], expected[1:], strict=True):
        np.testing.assert_array_equal(found, wanted)
    positions = rng.permutation(spread.text_count)
    assert spread.take(positions).result().equals(expected.texts.take(positions))


def test_a_real_encoder_matches_one_process_and_resumes(client, tmp_path, caplog):
    options = {"embedding_model": save_tiny_encoder(tmp_path / "encoder"), "device": "cpu"}
    work = tmp_path / "work"
    alone = BERTopic(**options).fit(DOCS)
    model = BERTopic(**options, client=client, work_dir=work).fit(DOCS)
    assert adjusted_mutual_info_score(alone.topics_, model.topics_) >= 0.85

    from gpu_topics import embed

    stored = np.concatenate([np.fromfile(file, np.float32, offset=16) for file in work.iterdir()])
    expected = embed([SECRET, *THEMED], options["embedding_model"], device="cpu")
    products = expected @ stored.reshape(expected.shape).T
    assert products.max(axis=1).min() > 0.9995  # as much as bf16 rounds

    assert len(list(work.iterdir())) > 2
    next(work.iterdir()).unlink()
    assert_same_fit(clone(model).fit(DOCS), model)
    assert "Reused the embeddings of" in caplog.text


def test_workers_embed_with_the_encoders_options(client, tmp_path):
    folder = save_tiny_encoder(tmp_path)
    options = {"embedding_model": folder, "precision": "fp32", "prompt": "q: ", "truncate_dim": 9}
    model = BERTopic(**options, device="cpu", client=client).fit(DOCS)
    alone = BERTopic(**options, device="cpu").fit(DOCS)
    assert model.encoder_provenance_ == alone.encoder_provenance_
    assert model.topic_embeddings_.shape[1] == 9
    save_tiny_encoder(tmp_path, seed=1)
    with pytest.raises(ValueError, match="not the model that the topics were fitted with"):
        client.compute(model.transform(series(partitions=1))[0]).result()


@pytest.mark.parametrize(
    "options",
    [
        {"max_memory": "1.8MB", "n_gram_range": (1, 2), "nr_topics": 4},
        {"vectorizer_model": CountVectorizer(min_df=3, max_df=0.2, max_features=45)},
        {
            "vectorizer_model": CountVectorizer(analyzer=str.split, min_df=0.1),
            "outliers": "hdbscan",
        },
        {"zeroshot_topic_list": ["goal striker referee", "qqq"], "zeroshot_min_similarity": 0.45},
    ],
    ids=["sampled", "limits", "analyzer", "zeroshot"],
)
def test_options_work_as_in_one_process(client, options, caplog):
    options = {"embedding_model": WordHashes(), "device": "cpu", **options}
    model = BERTopic(**options, client=client).fit(series(partitions=3))
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    caplog.clear()
    alone = BERTopic(**options).fit(DOCS)
    assert warnings == [own.message for own in caplog.records if own.levelname == "WARNING"]
    assert_same_fit(model, alone)
    assert model.custom_labels_ == alone.custom_labels_


def test_transform_stays_lazy_and_keeps_the_index(client, fitted, tmp_path):
    model = copy.copy(fitted).set_params(embedding_model=WordHashes(tmp_path))
    docs = [*themed_documents(90, seed=5).docs, None]
    frame = dd.from_pandas(pd.DataFrame({"text": docs, "n": 1}, np.arange(91) * 3), 4)
    topics, probabilities = model.transform(frame["text"])
    lazy = frame.assign(topic=topics, probability=probabilities)
    assert not embedded_texts(tmp_path)
    table = client.compute(lazy).result()
    assert sum(map(len, embedded_texts(tmp_path).values())) == 90
    expected = fitted.transform(docs)
    assert table["topic"].tolist() == expected[0] and table.index.tolist() == [*range(0, 273, 3)]
    np.testing.assert_allclose(table["probability"], expected[1], atol=1e-4)
    assert topics.compute(scheduler="threads").tolist() == expected[0]
    with pytest.raises(TypeError, match=r"columns \['text', 'n'\]"):
        model.transform(frame)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"embeddings": np.ones((len(DOCS), 4))}, "embeddings= does not work with client"),
        ({}, {"y": [0] * len(DOCS)}, "y= does not work"),
        ({"calculate_probabilities": True}, {}, "calculate_probabilities= does not work"),
        ({"client": "a scheduler"}, {}, "must be a distributed.Client"),
        ({"max_memory": "10kB"}, {}, "Raise max_memory"),
        ({"language": "klingon"}, {}, "Unknown language"),
        ({}, {"documents": ["", None]}, "All 2 documents are blank"),
        ({}, {"documents": []}, "There are no documents"),
        ({}, {"documents": dd.from_pandas(pd.Series([1, 2]))}, "not text"),
    ],
)
def test_what_cannot_work_is_refused(client, options, arguments, message):
    model = BERTopic(**{"embedding_model": WordHashes(), "client": client, **options})
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        model.fit(**{"documents": DOCS, **arguments})


def test_an_interrupt_leaves_nothing_running_on_the_cluster(client, monkeypatch):
    waited = []

    def interrupt(description, futures, sizes):
        waited.extend(futures)
        raise KeyboardInterrupt

    monkeypatch.setattr("gpu_topics.distributed.fitting.wait_with_bar", interrupt)
    with pytest.raises(KeyboardInterrupt):
        BERTopic(embedding_model=WordHashes(), client=client).fit(DOCS)
    for _ in range(600):  # the scheduler hears of it a moment later
        if client.cluster.scheduler.tasks.keys().isdisjoint(future.key for future in waited):
            break
        time.sleep(0.05)
    else:
        pytest.fail("The embedding tasks are still wanted.")
    assert waited


def test_pieces_with_no_words_add_up(client):
    docs = ["www.a.example", "www.b.example", "ann@c.example", "www.d.example"]
    model = BERTopic(embedding_model=WordHashes(), client=client).fit(series(docs, 2))
    assert model.topics_ == [0] * 4 and not len(model.result_.vocabulary)


def test_tasks_keep_to_a_gpus_rules(cuda, monkeypatch):
    monkeypatch.setattr("gpu_topics.distributed.job.select_device", lambda *_: cuda)
    from gpu_topics.clustering.discovery import DiscoverySettings
    from gpu_topics.clustering.guidance import Guidance
    from gpu_topics.distributed import tasks
    from gpu_topics.distributed.job import Job
    from gpu_topics.distributed.texts import Piece
    from gpu_topics.terms import TermSettings
    from gpu_topics.terms.counter import TermCounter

    job, settings = Job(WordHashes(), 1, "cuda", None), DiscoverySettings(n_epochs=20)
    texts = as_texts(themed_documents(90, themes=range(2)).docs)
    prepared = tasks.prepare(job, Piece(texts, np.full(90, 2)), TermCounter(TermSettings()))
    sample = tasks.Sample(np.arange(60), np.full(60, 2), tasks.Notes([]))
    within = tasks.sample_within(sample, slice(0, 90))
    guidance = Guidance(seed_vectors=prepared.vectors[:1].astype(np.float32))
    parts = [tasks.take_sampled_vectors(prepared, within)]
    fitted = pickle.loads(
        pickle.dumps(tasks.fit(job, parts, sample, guidance, settings, "builtin"))
    )
    known, rule = tasks.take_known_leaves(fitted, within), tasks.rule_of(fitted)
    assignment, sums = tasks.assign_piece(job, prepared, known, rule)
    assert (assignment.leaves[60:] > 0).mean() > 0.5
    assert sums.matrix[: rule[1]].sum() == 2 * prepared.counts.matrix.sum()


@pytest.mark.parametrize(
    "given", ["parts --devices all", "all.csv --scheduler tcp://127.0.0.1:8786"]
)
def test_the_command_line_keeps_rows_in_order(client, given, tmp_path, monkeypatch):
    from gpu_topics.cli import jobs, main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "default_work_dir", lambda: tmp_path / "cache")
    for name in ("local_client", "Client"):  # the module's cluster stands in for both
        monkeypatch.setattr(
            f"gpu_topics.distributed.cluster.{name}", lambda *_, **__: nullcontext(client)
        )
    monkeypatch.setattr("gpu_topics.cli.files.partitions.PARTITION_BYTES", 8000)
    monkeypatch.setattr("gpu_topics.cli.documents.REPORTED_ROWS", 100)
    if "parts" in given:
        monkeypatch.setattr("gpu_topics.distributed.texts._partitions", pytest.fail)
        monkeypatch.setattr("gpu_topics.cli.files.inputs.Inputs.table", pytest.fail)
    table = pd.DataFrame({"id": range(300), "body": DOCS[:300]})
    table.to_csv("all.csv", index=False)
    Path("parts").mkdir()
    table[:250].to_parquet("parts/a.parquet", index=False, row_group_size=40)
    table[:0].to_parquet("parts/b.parquet", index=False)
    table[250:].rename(columns=str.upper).to_parquet("parts/c.parquet", index=False)
    save_tiny_encoder("encoder")
    assert main(f"fit {given} --out run --embedding-model encoder --device cpu".split()) == 0

    written = pd.read_csv("run/documents.csv")
    assert written["id"].tolist() == list(range(300))
    assert np.mean(written["topic"] == load("run/model").transform(DOCS[:300])[0]) > 0.98
    assert written["topic"].nunique() > 2 and list(Path("cache").glob("*.shard"))
    is_sample = "a sample of 100 of 300 rows" in Path("run/report.html").read_text()
    assert is_sample == ("parts" in given)


def test_killed_workers_lose_and_repeat_no_row(client, tmp_path):
    """One dies while it embeds, and one with the sample and its share of the vectors."""
    options = {"embedding_model": WordHashes(), "umap_model": FirstAxes(), "device": "cpu"}
    expected = BERTopic(**options).fit(DOCS)
    options["embedding_model"] = WordHashes(tmp_path, fatal=THEMED[700])
    options["umap_model"] = FirstAxes(tmp_path / "killed-fitting")
    model = BERTopic(**options, client=client).fit(DOCS)
    assert len(list(tmp_path.glob("killed-*"))) == 2
    assert_same_fit(model, expected)


def test_footers_and_unreadable_text_are_left_out_as_in_one_process(client, tmp_path):
    mails = [f"{doc}\nThis message is confidential and for you alone." for doc in THEMED[:300]]
    docs = [*(f"Сборная выиграла финал {n}" for n in range(40)), *mails]
    options = {"embedding_model": save_tiny_encoder(tmp_path), "device": "cpu"}
    model = BERTopic(**options, client=client).fit(series(docs))
    assert model.topics_[:40] == [-1] * 40 and "confidential" not in model.vocabulary_
    assert adjusted_mutual_info_score(model.topics_, BERTopic(**options).fit(docs).topics_) > 0.85
    assert model.transform(series(docs))[0].compute().tolist() == model.transform(docs)[0]


def test_codes_and_learned_names_count_as_in_one_process(client):
    shared, names = ["orbit 0xc0de", "planet 0xc0de"], ["rocket of Dolphins", "launch by Dolphins"]
    docs = [shared[0], names[0], "orbit 0xdead", *THEMED[:300], shared[1], names[1], "a dolphin"]
    options = {"embedding_model": WordHashes(), "device": "cpu", "keep_words": ["by"]}
    model = BERTopic(**options, client=client).fit(series(docs))
    assert {"0xc0de", "dolphins", "dolphin", "by"} <= set(model.vocabulary_)
    assert list(model.vocabulary_) == list(BERTopic(**options).fit(docs).vocabulary_)
