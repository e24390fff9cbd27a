"""`BERTopic` with `client=`: the fit on Dask workers, and a lazy `transform`."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.clustering.guidance import Guidance
from gpu_topics.embedding import default_model
from gpu_topics.models import plugins
from gpu_topics.models.core import check_corpus
from gpu_topics.models.editing import History
from gpu_topics.models.encoding import Encoding
from gpu_topics.runtime.device import Device, Engine, select_device
from gpu_topics.runtime.progress import StageTimer, log, verbosity
from gpu_topics.terms import TermSettings
from gpu_topics.topics.result import Topics


class Scaling(Encoding):
    client: Any
    work_dir: str | Path | None
    engine: str
    engine_: Engine
    language: Any
    n_gram_range: tuple[int, int]
    vectorizer_model: Any
    calculate_probabilities: bool
    _discovery_settings: Callable[[], DiscoverySettings]
    _guidance: Callable[..., Guidance]
    _at_wanted_count: Callable[[Topics], Topics]
    _report_result: Callable[[], None]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"client": None}  # a connection cannot be copied

    def __sklearn_clone__(self) -> Self:
        alone = copy.copy(self).set_params(client=None)
        return super(Scaling, alone).__sklearn_clone__().set_params(client=self.client)

    @contextmanager
    def _running(self) -> Iterator[Device]:
        """With a client, `device="cuda"` speaks of the workers: this machine may have no GPU."""
        is_remote = self.client is not None and self.device == "cuda"
        device = select_device("auto" if is_remote else self.device, self.max_memory)
        with verbosity(self.verbose), device.active():
            yield device

    def _fit_on_workers(self, documents: Any, device: Device, **given: Any) -> None:
        from gpu_topics.distributed.fitting import ClusterFit, languages_of, working_with
        from gpu_topics.distributed.texts import spread_corpus

        self._refuse_on_workers("client", **given)
        settings, timer = self._discovery_settings(), StageTimer()
        with working_with(self.client):
            with timer("corpus"):
                corpus = spread_corpus(self.client, documents)
                corpus.check(check_corpus)
                languages = languages_of(corpus, self.language)
                term_settings = TermSettings(languages, self.n_gram_range)
                self.counter_ = plugins.term_counter(term_settings, self.vectorizer_model)
            with timer("embed"):
                self.encoder_name_ = default_model(languages)
                fit = ClusterFit(corpus, self._job(), self.engine)
                del corpus  # the workers can let go of the uncut texts
                name, self.engine_, self.encoder_name_, _ = fit.setup
                workers = len(self.client.nthreads())
                self.device_ = f"{name}, {workers} Dask worker{'s' * (workers != 1)}"
                log.info(
                    f"Language: {', '.join(languages)}. "
                    f"Embeddings: {self.encoder_name_ or 'your model'}. "
                    f"Device: {self.device_}. Engine: {self.engine_}."
                )
                guidance = self._guidance(None, None, {}, device)
            topics = fit.topics(self.counter_, guidance, settings, timer)
        self._memory, self._history = None, History()
        with timer("represent"):
            self._topics = self._at_wanted_count(topics)
        self.timings_ = timer.seconds
        self._report_result()

    def _transform_lazily(self, documents: Any, embeddings: Any) -> tuple[Any, Any]:
        from gpu_topics.distributed.lazy import lazy_topics

        self._refuse_on_workers("a Dask Series", embeddings=embeddings)
        if not self._has_encoder:
            self._encoder(Device())  # says what is missing
        return lazy_topics(documents, self._job(), self.result_)

    def _job(self) -> Any:
        from gpu_topics.distributed.job import Job

        # Workers may have started in another folder.
        model = self.encoder_name_ if self.embedding_model is None else self.embedding_model
        if model and isinstance(model, str | Path) and Path(model).expanduser().is_dir():
            model = str(Path(model).expanduser().resolve())
        work_dir = None if self.work_dir is None else Path(self.work_dir)
        if work_dir and not str(work_dir).startswith("~"):  # each worker has a home of its own
            work_dir = work_dir.absolute()
        return Job(model, self.max_windows, self.device, self.max_memory, work_dir)

    def _refuse_on_workers(self, cause: str, **given: Any) -> None:
        given["calculate_probabilities"] = self.calculate_probabilities or None
        for name, value in given.items():
            if value is not None:
                raise ValueError(
                    f"{name}= does not work with {cause}. Leave it out, or work on one device, "
                    "which samples a corpus that is too large for it."
                )
        if isinstance(self.device, str) and ":" in self.device:
            raise ValueError(
                f'device="{self.device}" does not work with {cause}: each worker has its own GPU. '
                'Give device="cuda".'
            )


def is_lazy(documents: Any) -> bool:
    return hasattr(documents, "__dask_graph__")
