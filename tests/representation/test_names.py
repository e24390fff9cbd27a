"""Names from language models: a scripted server on loopback, and real small models."""

import copy
import json
import pickle
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone

from gpu_topics import (
    BERTopic,
    KeyBERTInspired,
    MaximalMarginalRelevance,
    OpenAI,
    TextGeneration,
    load,
)
from gpu_topics.representation import endpoint
from gpu_topics.topics.editing.leaves import rearrange_levels
from tests.support.themes import themed_documents

DOCS, EMBEDDINGS, LABELS = themed_documents(120)
DOCS[0] = ""
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-do-not-show"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][-1]["content"]
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        tries = sum(request.body == body for request in list(self.server.seen))
        reply = self.server.reply(prompt, tries)
        if reply is None:
            return
        choice = reply if isinstance(reply, dict) else {"message": {"content": reply}}
        status, content = 200, {"choices": [choice]}
        if isinstance(reply, int):
            error = {"message": f"Wrong key {KEY}", "code": self.server.error_code}
            status, content = reply, {"error": error}
        self.send_response(status, f"Wrong key {KEY}" if status != 200 else None)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def first_keyword(prompt, tries=1):
    return f'Topic: "About {prompt.partition("of the topic: ")[2].partition(",")[0]}"\nI hope so.'


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.reply = [], first_keyword
        running.error_code, running.retry_after = "invalid_api_key", "0.001"
        running.url = f"http://127.0.0.1:{running.server_port}/v1/"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def fitted(representation, labels=LABELS):
    model = BERTopic(device="cpu", verbose=False, representation_model={"LLM": representation})
    return model.fit(DOCS, EMBEDDINGS, y=labels)


def names(model):
    aspect = model.topic_aspects_["LLM"]
    return {topic: pairs[0][0] for topic, pairs in aspect.items() if len(pairs) == 1}


def test_each_topic_is_asked_about_at_once_with_its_own_texts(server):
    together = threading.Barrier(4, timeout=20)
    server.reply = lambda prompt, _: (together.wait(), first_keyword(prompt))[1]
    namer = OpenAI(base_url=server.url, api_key=KEY, model="m", generator_kwargs={"seed": 1})
    model = fitted(namer)
    assert names(model) == {t: f"About {model.get_topic(t)[0][0]}" for t in range(4)}
    assert all(f"- {doc}\n" in namer.prompts_[2] for doc in model.get_representative_docs(2))
    request = server.seen[0]
    assert (request.path, request.body["model"], request.body["seed"]) == (
        "/v1/chat/completions",
        "m",
        1,
    )
    assert request.headers["Authorization"] == f"Bearer {KEY}" and len(server.seen) == 4


def test_prompts_of_ones_own_in_a_chain(server):
    server.reply = lambda prompt, _: f"<think>\nhm</think> {prompt}"
    settings = {"nr_docs": 1, "doc_length": 2, "tokenizer": "whitespace"}
    namer = OpenAI(base_url=server.url, prompt="[KEYWORDS]\n[DOCUMENTS]", **settings)
    model = fitted([MaximalMarginalRelevance(top_n_words=3), namer])
    keywords, document = names(model)[1].split("\n")
    assert len(keywords.split(", ")) == 3
    assert document.split() == ["-", *model.get_representative_docs(1)[0].split()[:2]]


def test_nothing_from_the_environment_is_sent_and_no_proxy_is_used(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {KEY}")
    monkeypatch.setenv("http_proxy", server.url)  # which would be asked for a whole address
    monkeypatch.setenv("no_proxy", "")
    assert len(names(fitted(OpenAI(base_url=f"{server.url}?version=2")))) == 4
    request = server.seen[0]
    assert KEY not in str(request.headers) and "Authorization" not in request.headers
    assert request.path == "/v1/chat/completions?version=2"


def test_text_follows_no_redirect(server, caplog):
    server.reply = lambda *_: 307
    assert not names(fitted(OpenAI(base_url=server.url))) and "HTTP 307" in caplog.text
    assert {request.path for request in server.seen} == {"/v1/chat/completions"}


def test_fields_of_any_server_reach_the_request(server):
    fields = {"top_k": 3, "extra_body": {"think": False}, "extra_headers": {"X-Team": "a"}}
    fitted(OpenAI(base_url=server.url, generator_kwargs=fields))
    request = server.seen[0]
    assert set(request.body) == {"model", "messages", "top_k", "think"}
    assert request.headers["X-Team"] == "a"


def test_chunks_give_their_text_and_cut_replies_no_name(server, caplog):
    chunks = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "Programming "},
        {"type": "text", "text": "in C#"},
    ]
    cut = {"message": {"content": "Okay, the user wants"}, "finish_reason": "length"}
    server.reply = lambda prompt, _: chunks if "oven" in prompt.partition("one topic:")[2] else cut
    assert names(fitted(OpenAI(base_url=server.url))) == {1: "Programming in C#"}
    assert "cut by the token limit" in caplog.text and "3 of 4 topics got no name" in caplog.text


def test_the_servers_wait_is_kept(server):
    times, server.retry_after = [], "0.8"
    server.reply = lambda _, tries: (times.append(time.monotonic()), "A" if tries > 1 else 429)[1]
    assert names(fitted(OpenAI(base_url=server.url), np.zeros(120, int))) == {0: "A"}
    assert times[1] - times[0] >= 0.8


def test_look_alikes_get_distinct_names(server):
    server.reply = lambda *_: "Hobbies"
    model = fitted(OpenAI(base_url=server.url))
    expected = [f"Hobbies ({model.get_topic(topic)[0][0]})" for topic in (1, 2, 3)]
    assert list(names(model).values()) == ["Hobbies", *expected]
    model.merge_topics(DOCS, [2, 3])
    assert len(set(names(model).values())) == 3 and expected[0] in names(model).values()


def test_passing_failures_are_retried(server):
    server.reply = lambda prompt, tries: {1: None, 2: 503, 3: 429}.get(tries, first_keyword(prompt))
    assert len(names(fitted(OpenAI(base_url=server.url)))) == 4 and len(server.seen) == 16


def test_a_time_out_costs_one_name_which_is_asked_for_again(server, caplog):
    released = threading.Event()
    server.reply = lambda text, _: (
        (released.wait(20) and None)
        if "oven" in text.partition("one topic:")[2]
        else first_keyword(text)
    )
    model = fitted(OpenAI(base_url=server.url, timeout=1, retries=0))
    released.set()
    assert list(names(model)) == [0, 2, 3] and model.topic_aspects_["LLM"][1] == model.get_topic(1)
    assert "TimeoutError" in caplog.text and "1 of 4 topics got no name" in caplog.text
    server.reply = first_keyword
    model.update_topics(DOCS)
    assert len(names(model)) == 4 and len(server.seen) == 5


@pytest.mark.parametrize(("code", "shown"), [("invalid_api_key",) * 2, (KEY, "check the")])
def test_a_refusing_endpoint_is_given_up_on(server, caplog, code, shown):
    server.reply, server.error_code = lambda *_: 401, code
    model = fitted(OpenAI(base_url=server.url, api_key=KEY, concurrency=1), np.arange(120) % 30)
    assert not names(model) and len(server.seen) == endpoint.FAILURES_IN_A_ROW
    assert f"HTTP 401 ({shown}" in caplog.text and KEY not in caplog.text


def with_groups(namer, aspect="Title"):
    """Topics 0 and 1 form a group, and the other two are groups of their own."""
    model = BERTopic(device="cpu", verbose=False).fit(DOCS, EMBEDDINGS, y=LABELS)
    groups = np.array([0, 0, 1, 2])[model.result_.topic_of_leaf]
    model._adopt(rearrange_levels(model.result_, groups))
    phrases = model.titles_
    model.update_topics(DOCS, representation_model={aspect: namer})
    return model, phrases


def write_as_asked(prompt, _):
    if "one short sentence" in prompt:
        return f"<think>hm</think>It is about {first_keyword(prompt).split()[2].strip(chr(34))}."
    parts = prompt.partition("all of these: ")[2].partition("\n")[0]
    return f"Both {parts}" if parts else first_keyword(prompt)


@pytest.mark.parametrize("aspect", ["Title", "Main"])
def test_groups_are_named_with_their_topics_and_each_sees_its_siblings(server, aspect):
    server.reply, namer = write_as_asked, OpenAI(base_url=server.url)
    model, phrases = with_groups(namer, aspect)
    titles = model.titles_
    assert all(titles[topic].startswith("About ") for topic in range(4))
    assert all(phrases[other] in namer.prompts_[0] for other in (1, 2, 3))
    assert phrases[0] not in namer.prompts_[0].partition("one topic:")[0]
    both = "Both " + "; ".join(titles[t] for t in model.result_.largest_first if t < 2)
    assert sorted(model.group_titles_.values()) == sorted(["Outliers", both, titles[2], titles[3]])
    assert titles[2] in namer.prompts_[4].partition("one topic:")[0] and len(server.seen) == 5
    assert all(model.get_representative_docs(t)[0] in namer.prompts_[4] for t in (0, 1))
    assert model.at_level(model.group_level_).titles_ == model.group_titles_
    assert len(server.seen) == 5 and "Summary" not in model.get_topic_info()


def test_summaries_and_group_names_outlast_saves_edits_and_batches(server, tmp_path):
    server.reply = write_as_asked
    model, _ = with_groups(OpenAI(base_url=server.url, summary=True))
    expected = [f"It is about {model.get_topic(topic)[0][0]}" for topic in range(4)]
    assert model.get_topic_info()["Summary"].tolist() == ["", *expected]
    assert len(model.group_summaries_) == 3 and len(server.seen) == 10
    model.save(tmp_path)
    for own in (load(tmp_path, device="cpu"), model):
        group, summary = own.group_titles_[0], own.group_summaries_[0]
        own.delete_topics([3])
        own.update_topics(DOCS)
        own.partial_fit(*themed_documents(40, [0, 1], seed=3)[:2])
        assert (own.group_titles_[0], own.group_summaries_[0]) == (group, summary)
        assert own.get_topic_info()["Summary"].tolist() == ["", *expected[:3]]
    assert len(server.seen) == 10
    model.update_topics(DOCS + DOCS[1:41], representation_model={"Title": KeyBERTInspired()})
    assert not model.group_summaries_ and not model.group_titles_[0].startswith("Both")


def test_a_siblings_title_is_no_name(server):
    server.reply = lambda prompt, _: prompt.partition(": ")[2].partition(";")[0]
    model, phrases = with_groups(OpenAI(base_url=server.url))
    assert model.titles_ == phrases


def test_another_aspect_leaves_the_titles_alone(server):
    model, phrases = with_groups(OpenAI(base_url=server.url), "LLM")
    assert model.titles_ == phrases and len(server.seen) == 4


def test_only_changed_topics_are_asked_about(server):
    model = fitted(OpenAI(base_url=server.url))
    before = names(model)
    model.delete_topics([0])
    assert len(server.seen) == 4 and list(names(model).values()) == [before[t] for t in (1, 2, 3)]
    model.merge_topics(DOCS, list(names(model))[:2])
    assert len(server.seen) == 5 and before[3] in names(model).values()
    model.update_topics(DOCS, representation_model={"LLM": OpenAI(base_url=server.url, model="b")})
    assert len(server.seen) == 7
    model.fit(DOCS, EMBEDDINGS, y=LABELS)
    assert len(server.seen) == 11


def test_keys_and_endpoints_stay_in_this_process(server, tmp_path):
    namer = OpenAI(base_url=f"{server.url}?key={KEY}", api_key=KEY)
    model = fitted(namer)
    model.save(tmp_path)
    written = [pickle.dumps(model), *(file.read_bytes() for file in tmp_path.iterdir())]
    assert not any(KEY.encode() in content or b"127.0.0.1" in content for content in written)
    assert KEY not in f"{model} {model.get_params()} {model._repr_html_()}"
    for twin in (copy.deepcopy(model), clone(model)):
        assert twin.representation_model["LLM"] == namer

    for restored in (load(tmp_path, device="cpu"), pickle.loads(written[0])):
        restored.merge_topics(DOCS, [0, 1])
        assert set(names(restored).values()) == {names(model)[2], names(model)[3]}
    assert len(server.seen) == 4
    given = load(tmp_path, device="cpu", representation_model={"LLM": namer})
    given.merge_topics(DOCS, [0, 1])
    assert len(names(given)) == 3 and len(server.seen) == 5


def test_an_openai_client(server):
    openai = pytest.importorskip("openai")
    server.reply = lambda prompt, tries: 500 if tries < 3 else first_keyword(prompt)
    model = fitted(OpenAI(openai.OpenAI(base_url=server.url, api_key=KEY)))
    assert len(names(model)) == 4 and len(server.seen) == 12
    assert KEY.encode() not in pickle.dumps(copy.deepcopy(model))


@pytest.mark.slow
def test_bertopics_own_openai(server):
    openai = pytest.importorskip("openai")
    theirs = pytest.importorskip("bertopic.representation")
    namer = theirs.OpenAI(openai.OpenAI(base_url=server.url, api_key=KEY), model="m", chat=True)
    model = fitted(namer)
    assert len(names(model)) == len(namer.prompts_) == 4
    assert KEY.encode() not in pickle.dumps(model)


@pytest.mark.parametrize(
    "name", ["google/flan-t5-small", pytest.param(CHAT_MODEL, marks=pytest.mark.slow)]
)
def test_a_real_model_answers_the_same_in_any_batch(name, tmp_path):
    model = fitted(TextGeneration(name, nr_docs=1, batch_size=4))
    assert len(set(names(model).values())) == 4
    model.save(tmp_path)
    loaded = load(tmp_path, device="cpu")
    assert loaded.representation_model == {"LLM": [model.representation_model["LLM"]]}
    assert names(fitted(TextGeneration(name, nr_docs=1, batch_size=1))) == names(model)


@pytest.mark.slow
def test_a_pipeline_in_bertopics_own_text_generation():
    theirs = pytest.importorskip("bertopic.representation")
    from transformers import pipeline

    settings = {"max_new_tokens": 4, "do_sample": False, "dtype": "float32", "device": "cpu"}
    generator = pipeline("text-generation", CHAT_MODEL, **settings)
    namer = theirs.TextGeneration(generator, "[KEYWORDS]. These words are about")
    found = names(fitted(namer))
    expected = generator(namer.prompts_[0], return_full_text=False)[0]["generated_text"]
    assert found[0] == expected.strip() and len(found) == 4
