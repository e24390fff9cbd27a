"""The count-based models beside their rivals, on the same counts and cores.

    python -m bench.classic --corpus 20ng --topics 20 --json classic.json

Our times cover all of `fit_transform`, tables included, after a small fit that compiles the code.
A rival's time covers its training alone, without converting its input or assigning documents.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score

import gpu_topics
from bench.corpora import load_corpus
from gpu_topics.analysis.evaluation import TOP_WORDS, npmi
from gpu_topics.corpus.chunks import Chunks
from gpu_topics.models.classic.dirichlet import Priors
from gpu_topics.models.classic.inference import perplexity
from gpu_topics.models.classic.training import Mixture
from gpu_topics.runtime.device import Device, select_device
from gpu_topics.runtime.threads import thread_count
from gpu_topics.terms import TermSettings, count_terms, find_terms, split_words

PROTOCOL = TermSettings(
    min_df=5,
    max_df=0.5,
    stop_words=tuple(ENGLISH_STOP_WORDS),
    token_pattern=r"(?u)\b[a-zA-Z]{3,}\b",
)
RIVAL_PASSES = 20
GIBBS_SWEEPS = 200
CORES = thread_count()


class Task(NamedTuple):
    counts: csr_matrix  # the training documents
    topics: int
    seed: int = 0
    device: str = "cpu"  # ours; the rivals have only the CPU


class Reference(NamedTuple):
    """What the results are scored against."""

    vocabulary: np.ndarray
    words: Chunks  # every text's terms, in order
    labels: np.ndarray  # of the training documents
    held_out: csr_matrix


class Fitted(NamedTuple):
    seconds: float
    mixture: Mixture | None = None
    top_topics: np.ndarray | None = None


def prepare(corpus: str, limit: int | None, held_out: float) -> tuple[csr_matrix, Reference]:
    """The training counts and the reference. Documents with no term are left out of both."""
    loaded, random = load_corpus(corpus), np.random.default_rng(0)
    rows = np.sort(random.permutation(len(loaded.texts))[:limit])
    texts = pa.array(loaded.texts, pa.large_string()).take(rows)
    counts, vocabulary = count_terms(texts, PROTOCOL)
    words = split_words(texts, PROTOCOL)
    is_term = (find_terms(words.distinct, PROTOCOL, vocabulary) >= 0)[words.ids]
    offsets = np.unique(np.append(0, np.cumsum(is_term))[words.offsets])
    has_terms, is_held = np.diff(counts.indptr) > 0, random.random(len(rows)) < held_out
    reference = Reference(
        vocabulary.to_numpy(zero_copy_only=False),
        Chunks(words.distinct, words.ids[is_term], offsets),
        loaded.labels[rows][has_terms & ~is_held],
        Device().csr(counts[has_terms & is_held]),
    )
    return counts[has_terms & ~is_held], reference


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def take_median(run: Callable[[], Fitted]) -> Fitted:
    """For work of a few milliseconds, where one run is mostly noise."""
    return Fitted(float(np.median([run().seconds for _ in range(21)])))


def fit_ours(name: str, task: Task, **arguments: Any) -> Fitted:
    if name != "TFIDF":
        arguments["n_topics"] = task.topics
    kind = getattr(gpu_topics, name)
    model = kind(**arguments, device=task.device, random_state=task.seed, verbose=False)
    model.fit_transform(task.counts[: 2 * task.topics + 10])
    seconds, shares = timed(lambda: model.fit_transform(task.counts))
    if not hasattr(model, "perplexity"):
        return Fitted(seconds)
    return Fitted(seconds, model._shares.mixture, shares.argmax(axis=1))


def lda(task: Task) -> Fitted:
    return fit_ours("LDA", task)


def lda_online(task: Task) -> Fitted:
    return fit_ours("LDA", task, learning_method="online")


def plsa(task: Task) -> Fitted:
    return fit_ours("PLSA", task)


def lsa(task: Task) -> Fitted:
    return fit_ours("LSA", task)


def tfidf(task: Task) -> Fitted:
    return take_median(lambda: fit_ours("TFIDF", task))


def lda_mixture(posterior: np.ndarray, document_prior: Any, term_prior: float) -> Mixture:
    """From a rival's (topics, terms) Dirichlet parameters."""
    term_counts = np.ascontiguousarray((posterior.T - term_prior).clip(min=0), np.float32)
    return Mixture(term_counts, Priors(np.full(len(posterior), document_prior, float), term_prior))


def sklearn_lda(task: Task) -> Fitted:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        task.topics, max_iter=RIVAL_PASSES, n_jobs=CORES, random_state=task.seed
    )
    seconds, _ = timed(lambda: model.fit(task.counts))
    mixture = lda_mixture(model.components_, model.doc_topic_prior_, model.topic_word_prior_)
    return Fitted(seconds, mixture, model.transform(task.counts).argmax(axis=1))


def gensim_lda(task: Task) -> Fitted:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    bags = list(Sparse2Corpus(task.counts, documents_columns=False))
    names = {term: str(term) for term in range(task.counts.shape[1])}
    settings = {"passes": RIVAL_PASSES, "eval_every": None, "random_state": task.seed}
    seconds, model = timed(lambda: LdaMulticore(bags, task.topics, names, CORES, **settings))
    mixture = lda_mixture(model.state.get_lambda(), model.alpha, float(model.eta[0]))
    return Fitted(seconds, mixture, model.inference(bags)[0].argmax(axis=1))


def tomotopy_lda(task: Task) -> Fitted:
    import tomotopy

    model, counts = tomotopy.LDAModel(k=task.topics, seed=task.seed), task.counts
    tokens = (
        np.arange(counts.shape[1]).astype(str).astype(object)[counts.indices.repeat(counts.data)]
    )
    for document in np.split(tokens, np.cumsum(counts.sum(axis=1).A1)[:-1]):
        model.add_doc(document.tolist())
    seconds, _ = timed(lambda: model.train(GIBBS_SWEEPS, workers=CORES))
    posterior = np.full((task.topics, counts.shape[1]), model.eta)
    posterior[:, list(map(int, model.used_vocabs))] = [
        model.get_topic_word_dist(topic, normalize=False) for topic in range(task.topics)
    ]
    top_topics = np.array([document.get_topic_dist().argmax() for document in model.docs])
    return Fitted(seconds, lda_mixture(posterior, model.alpha, model.eta), top_topics)


def sklearn_nmf(task: Task) -> Fitted:
    """With the Kullback-Leibler loss, which is pLSA's objective."""
    from sklearn.decomposition import NMF

    settings = {"solver": "mu", "beta_loss": "kullback-leibler", "random_state": task.seed}
    model, counts = NMF(task.topics, init="nndsvda", **settings), Device().csr(task.counts)
    seconds, left = timed(lambda: model.fit_transform(counts))
    mixture = Mixture(np.ascontiguousarray(model.components_.T * left.sum(axis=0)))
    return Fitted(seconds, mixture, (left * model.components_.sum(axis=1)).argmax(axis=1))


def sklearn_lsa(task: Task) -> Fitted:
    from sklearn.decomposition import TruncatedSVD

    model = TruncatedSVD(task.topics, random_state=task.seed)
    return Fitted(timed(lambda: model.fit(TfidfTransformer().fit_transform(task.counts)))[0])


def sklearn_tfidf(task: Task) -> Fitted:
    return take_median(
        lambda: Fitted(timed(lambda: TfidfTransformer().fit_transform(task.counts))[0])
    )


CASES: dict[str, Callable[[Task], Fitted]] = {
    case.__name__: case
    for case in (
        *(lda, lda_online, sklearn_lda, gensim_lda, tomotopy_lda),
        *(plsa, sklearn_nmf, lsa, sklearn_lsa, tfidf, sklearn_tfidf),
    )
}
OPTIONAL_PACKAGES = {"gensim_lda": "gensim", "tomotopy_lda": "tomotopy"}


def scores(fitted: Fitted, reference: Reference) -> dict[str, float]:
    """Every system's topics go through the same NPMI and the same estimator of perplexity."""
    found = {"seconds": fitted.seconds}
    if fitted.mixture is not None:
        best = np.argpartition(-fitted.mixture.term_counts.T, TOP_WORDS)[:, :TOP_WORDS]
        coherences = npmi(reference.vocabulary[best].tolist(), reference.words, PROTOCOL, Device())
        found["npmi"] = float(np.nanmean(coherences))
        found["ami"] = float(adjusted_mutual_info_score(reference.labels, fitted.top_topics))
        if reference.held_out.nnz:
            found["perplexity"] = perplexity(reference.held_out, fitted.mixture, Device())
    return found


def run_case(name: str, task: Task, reference: Reference) -> dict[str, Any]:
    if name in OPTIONAL_PACKAGES and find_spec(OPTIONAL_PACKAGES[name]) is None:
        return {"absent": True}
    return scores(CASES[name](task), reference)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="20ng")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--limit", type=int, help="use a random sample of this many documents")
    parser.add_argument("--held-out", type=float, default=0.1, help="the share kept for perplexity")
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(arguments)

    counts, reference = prepare(options.corpus, options.limit, options.held_out)
    task = Task(counts, options.topics, options.seed, options.device)
    report = {
        "corpus": options.corpus,
        "documents": counts.shape[0],
        "held_out": reference.held_out.shape[0],
        "terms": counts.shape[1],
        "tokens": int(counts.sum()),
        "topics": options.topics,
        "cores": CORES,
        "device": select_device(options.device).describe(),
    }
    print(", ".join(f"{name} {value}" for name, value in report.items()))
    results = {}
    for name in options.only:
        results[name] = found = run_case(name, task, reference)
        shown = "  ".join(f"{key} {value:.3f}" for key, value in found.items())
        print(f"{name:14}{'absent' if 'absent' in found else shown}", flush=True)
        if options.json:  # after each case, since a rival can take an hour
            options.json.write_text(json.dumps({**report, "results": results}, indent=2) + "\n")


if __name__ == "__main__":
    main()
