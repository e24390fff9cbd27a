import numpy as np
import pytest
from scipy.sparse import csr_matrix

from gpu_topics import BERTopic
from gpu_topics.topics.words.ctfidf import inverse_frequencies, term_weights
from gpu_topics.topics.words.mmr import select_diverse


@pytest.mark.parametrize("bm25", [False, True])
@pytest.mark.parametrize("square_root", [False, True])
def test_ctfidf_equals_the_dense_formula(device, bm25, square_root):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 50, (7, 40)) * (rng.random((7, 40)) < 0.4)
    dense[0] += 1
    dense[3] = 0  # a topic with no words
    dense[1, 5] = 2**24 + 1  # past what float32 counts exactly
    words, f = dense.sum(axis=1), dense.sum(axis=0)
    tf, a = dense / np.maximum(words, 1)[:, None], int(words.mean())
    idf = np.log(1 + (a - f + 0.5) / (f + 0.5)) if bm25 else np.log(1 + a / f)
    expected = (np.sqrt(tf) if square_root else tf) * idf

    counts = csr_matrix(dense)
    factors = inverse_frequencies(counts, words, device, bm25=bm25)
    weights = term_weights(counts, words, factors, device, square_root=square_root)
    np.testing.assert_allclose(device.to_host(weights), expected[dense > 0], rtol=1e-6)


def plain_mmr(words, topic, count, diversity, priors):
    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    def score(i):
        relevance = cosine(words[i], topic) + priors[i]
        if not picked:
            return relevance
        overlap = max(cosine(words[i], words[j]) for j in picked)
        return (1 - diversity) * relevance - diversity * overlap

    picked = []
    while len(picked) < min(count, len(words)):
        picked.append(max((i for i in range(len(words)) if i not in picked), key=score))
    return picked + [-1] * (count - len(picked))


@pytest.mark.parametrize("diversity", [0, 0.3, 0.8, 1])
@pytest.mark.parametrize("slope", [0, -0.03])
def test_batched_mmr_picks_what_a_loop_picks(device, diversity, slope):
    rng = np.random.default_rng(1)
    words, topics = rng.normal(size=(50, 12)), rng.normal(size=(9, 12))
    lengths = [15, 15, 15, 15, 15, 7, 3, 1, 0]
    candidates = np.array([[*rng.permutation(50)[:n], *[-1] * (15 - n)] for n in lengths])
    device.memory_budget = 200_000  # several batches
    priors = slope * np.arange(15, dtype=np.float32)
    given = map(device.asarray, (words, candidates, topics))
    tiled = device.asarray(np.tile(priors, (9, 1))) if slope else None
    picks = select_diverse(*given, 6, diversity, device, tiled)
    rows = zip(candidates, topics, strict=True)
    expected = [plain_mmr(words[row[row >= 0]], topic, 6, diversity, priors) for row, topic in rows]
    assert device.to_host(picks).tolist() == expected


def test_name_words_are_common_and_none_is_a_form_of_another(device):
    docs = ["card " + ("activate " if row % 2 else "activation ") + "online" for row in range(100)]
    docs = [f"{doc} {['bank', 'branch', 'phone', 'app'][row % 4]}" for row, doc in enumerate(docs)]
    docs[:3] = [f"{doc} gym{row}" + " hindrance" * 40 for row, doc in enumerate(docs[:3])]
    docs += ["card fee online", "cash fee", "cash limit", "card limit"] * 25
    labels = np.repeat([0, 1], 100)
    embeddings = np.eye(8)[labels] + np.random.default_rng(0).normal(0, 0.1, (200, 8))

    def list_words(diversity):
        model = BERTopic(diversity=diversity, device=device, verbose=False)
        model.fit(docs, embeddings, y=labels)
        counts = model.result_.sum_leaves(model.result_.leaves.document_counts).toarray()[0]
        assert counts.tolist() == [
            sum(term in doc.split() for doc in docs[:100]) for term in model.vocabulary_
        ]
        words, weights = zip(*model.get_topic(0), strict=True)
        assert list(weights) == sorted(weights, reverse=True)
        return words

    assert list_words(None)[0] == "hindrance"
    name = list_words(0.05)[:4]
    assert all(sum(word in doc for doc in docs[:100]) >= 5 for word in name)
    assert len({"activate", "activation"} & set(name)) == 1
