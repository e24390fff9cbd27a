"""What every model has: its `Topics`, its device, its term counts, and saving."""

import copy
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gpu_topics.corpus import Corpus, as_texts, build_corpus
from gpu_topics.runtime.device import Device, select_device
from gpu_topics.runtime.progress import log, verbosity
from gpu_topics.terms import TermSettings
from gpu_topics.terms.counter import TermCounter
from gpu_topics.topics.fitting import Neighborhood
from gpu_topics.topics.result import Topics
from gpu_topics.topics.storage import Saved, shareable, write_model

# These say where and how to run, not what the model is: the machine that loads it decides them.
LOCAL_ARGUMENTS = ("device", "engine", "max_memory", "work_dir", "client")
TRANSIENT = ("_memory", "_derived", "_loaded")  # attributes that a pickle leaves out


class FitMemory(NamedTuple):
    """Work of the fit that later calls on the same documents reuse. Never saved or pickled."""

    texts: pa.LargeStringArray  # one for each input row
    corpus: Corpus
    counts: csr_matrix  # a row for each distinct text, over the vocabulary of `Topics`
    neighborhood: Neighborhood | None = None
    vectors: np.ndarray | None = None  # for each input row, with `calculate_probabilities`


class Core(BaseEstimator):
    """Subclasses set `_topics`, `counter_` and `_memory` when they fit."""

    device: Any
    max_memory: int | str | None
    verbose: bool
    counter_: TermCounter
    timings_: dict[str, float]
    device_: str
    _topics: Topics | None = None
    _memory: FitMemory | None = None
    _derived: tuple[Topics, dict[str, Any]] | None = None

    @property
    def result_(self) -> Topics:
        """The immutable value that every table and plot is made from."""
        if self._topics is None:
            raise NotFittedError(f"This {type(self).__name__} has no topics yet: call fit first.")
        return self._topics

    def __sklearn_is_fitted__(self) -> bool:
        return self._topics is not None

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in TRANSIENT}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def save(self, path: str | Path, *, representative_docs: bool = True) -> None:
        """Writes the model to a folder, which `load` opens on any device.

        An earlier model there is replaced; any other folder that holds files is refused.

        Args:
            representative_docs: False leaves out the only training text that a save holds.
        """
        topics = self._saved_topics(representative_docs)
        arguments, unsaved = self._saved_arguments()
        values, arrays = self._saved_state()
        estimator = {
            "class": self._saved_class(),
            "arguments": arguments,
            "unsaved_arguments": unsaved,
            "term_settings": self.counter_.settings.to_json(),
            "needs_vectorizer": self.counter_.needs_vectorizer,
            "timings": self.timings_,
            "fitted_on": self.device_,
            "state": values,
        }
        write_model(path, Saved(topics, estimator, arrays))

    @classmethod
    def load(cls, path: str | Path, embedding_model: Any = None, **arguments: Any) -> Self:
        """The same as `gpu_topics.load`, for a model of this class."""
        from gpu_topics.models.loading import load

        if embedding_model is not None:
            arguments["embedding_model"] = embedding_model
        model = load(path, **arguments)
        if not isinstance(model, cls):
            raise TypeError(f"{path} holds {type(model).__name__}, not {cls.__name__}.")
        return model

    @classmethod
    def _from_saved(cls, saved: Saved, given: dict[str, Any]) -> Self:
        record = saved.estimator
        stored = {
            name: tuple(value) if name.endswith("_range") else value
            for name, value in record["arguments"].items()
        }
        model = cls(**{**stored, **given})
        model._topics = saved.topics
        model.timings_, model.device_ = record["timings"], record["fitted_on"]
        settings = TermSettings.from_json(record["term_settings"])
        vectorizer = given.get("vectorizer_model") if record["needs_vectorizer"] else None
        model.counter_ = TermCounter(settings, vectorizer, record["needs_vectorizer"])
        model._restore_state(record["state"], saved.arrays)
        if missing := [name for name in record["unsaved_arguments"] if name not in given]:
            with verbosity(model.verbose):
                log.info(
                    f"The fit used objects that cannot be saved: {', '.join(missing)}. "
                    f"To use them again, pass them: load(path, {missing[0]}=...)."
                )
        return model

    def _saved_topics(self, representative_docs: bool) -> Topics:
        return shareable(self.result_, representative_docs)

    def _saved_class(self) -> str:
        """The name of our class, also for a user's subclass of it."""
        ours = (kind for kind in type(self).__mro__ if kind.__module__.startswith("gpu_topics."))
        return next(ours).__name__

    def _saved_arguments(self) -> tuple[dict[str, Any], list[str]]:
        """The arguments that JSON can hold, and the names of the others."""
        arguments, unsaved = {}, []
        for name, value in self.get_params(deep=False).items():
            if name not in LOCAL_ARGUMENTS:
                try:
                    arguments[name] = json.loads(json.dumps(value, default=_plain))
                except TypeError:
                    unsaved.append(name)
        return arguments, unsaved

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A subclass's own fitted values, for JSON, and its arrays."""
        return {}, {}

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Takes back what `_saved_state` gave."""

    @contextmanager
    def _running(self) -> Iterator[Device]:
        """The model's device, made current, with messages as `verbose` asks."""
        device = select_device(self.device, self.max_memory)
        with verbosity(self.verbose), device.active():
            yield device

    def _with(self, topics: Topics) -> Self:
        """Another model that differs in its topics alone."""
        model = copy.copy(self)
        model._topics = topics
        return model

    def _cached(self, name: str, compute: Callable[[], Any]) -> Any:
        """`compute()`, once for each `Topics`, so that a loop over an attribute stays linear."""
        if self._derived is None or self._derived[0] is not self.result_:
            self._derived = self.result_, {}
        values = self._derived[1]
        if name not in values:
            values[name] = compute()
        return values[name]

    def _training_texts(self, docs: Any) -> pa.LargeStringArray:
        """`docs`, which must have a row for each document of the fit."""
        texts, expected = as_texts(docs), len(self.result_.leaf_of_row)
        if len(texts) != expected:
            raise ValueError(
                f"The model was fitted on {expected:,} documents, but {len(texts):,} were given. "
                "Pass the same documents in the same order, or use transform for new ones."
            )
        return texts

    def _counted(self, texts: pa.LargeStringArray) -> tuple[Corpus, csr_matrix]:
        """The distinct texts and their counts over the model's vocabulary; the fit's, if it can."""
        if self._memory is not None and texts.equals(self._memory.texts):
            return self._memory.corpus, self._memory.counts
        corpus = build_corpus(texts)
        return corpus, self.counter_.count(corpus.texts, self.result_.vocabulary)


def check_corpus(corpus: Corpus) -> None:
    """Refuses a corpus with no text, and says how many of its rows are blank."""
    rows = len(corpus.text_of_row)
    if not len(corpus.texts):
        found = f"All {rows:,} documents are blank" if rows else "There are no documents"
        raise ValueError(f"{found}, so there is nothing to find topics in.")
    if blank := rows - int(corpus.copies.sum()):
        log.warning(f"{blank:,} of {rows:,} documents are missing or blank, and get topic -1.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise TypeError
