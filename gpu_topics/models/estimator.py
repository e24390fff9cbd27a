"""`Estimator`: arguments, a device, and one fitted state."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gpu_topics.models.hub import push_folder
from gpu_topics.models.loading import load
from gpu_topics.models.state import State
from gpu_topics.runtime.device import Device, select_device
from gpu_topics.runtime.progress import verbosity
from gpu_topics.terms.counter import TermCounter


class Estimator(BaseEstimator, Generic[State]):
    """An operation builds a new state and then assigns it, so a failure changes nothing."""

    device: Any
    max_memory: int | str | None
    verbose: bool
    save: Callable[..., None]
    _state: State | None = None

    @property
    def timings_(self) -> dict[str, float]:
        """Seconds for each stage of the fit."""
        return self._fitted.timings

    @property
    def device_(self) -> str:
        """What the fit ran on."""
        return self._fitted.device

    @property
    def languages_(self) -> tuple[str, ...]:
        """The languages whose word rules the model applies."""
        return self._fitted.counter.settings.languages

    @property
    def counter_(self) -> TermCounter:
        """What turns texts into term counts."""
        return self._fitted.counter

    @classmethod
    def load(cls, path: str | Path, embedding_model: Any = None, **arguments: Any) -> Self:
        """The same as `gpu_topics.load`, for a model of this class."""
        if embedding_model is not None:
            arguments["embedding_model"] = embedding_model
        model = load(path, **arguments)
        if not isinstance(model, cls):
            raise TypeError(f"{path} holds {type(model).__name__}, not {cls.__name__}.")
        return model

    def push_to_hf_hub(
        self,
        repo_id: str,
        commit_message: str = "Add a topic model",
        token: str | None = None,
        revision: str | None = None,
        private: bool = True,
        create_pr: bool = False,
        model_card: bool = True,
        *,
        representative_docs: bool = False,
        **options: Any,
    ) -> str:
        """Saves the model on the Hugging Face hub, where `load(repo_id)` finds it.

        Args:
            repo_id: "owner/name". The repository is made if there is none.
            token: By default HF_TOKEN, or that of `hf auth login`.
            revision: A branch, which is made if there is none.
            private: While this is True, a repository that is public already is refused.
            create_pr: Open a pull request with the commit.
            model_card: Add a README.md on how to load the model, if the repository has none.
            representative_docs: Also upload each topic's typical documents.
            options: For `save`.

        Returns:
            The address of the commit.

        Example:
            >>> model.push_to_hf_hub("acme/support-topics")
        """
        commit = {"commit_message": commit_message, "create_pr": create_pr}
        with TemporaryDirectory() as parent:
            folder = Path(parent, "model")
            self.save(folder, representative_docs=representative_docs, **options)
            return push_folder(folder, repo_id, token, revision, private, model_card, **commit)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy shares everything."""
        twin = object.__new__(type(self))
        twin._assign(vars(self))
        return twin

    @property
    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._state

    def _assign(self, attributes: Mapping[str, Any]) -> None:
        """Takes a constructor's `locals()` too."""
        for name in attributes.keys() - {"self"}:
            setattr(self, name, attributes[name])

    def _with_state(self, state: State) -> Self:
        """Another model with the same arguments."""
        model = copy.copy(self)
        model._state = state
        return model

    @contextmanager
    def _running(self) -> Iterator[Device]:
        """The model's device, made current, with messages as `verbose` asks."""
        # With a Dask client, "cuda" speaks of the workers: this machine may have no GPU.
        is_remote = self.device == "cuda" and getattr(self, "client", None) is not None
        device = select_device("auto" if is_remote else self.device, self.max_memory)
        with verbosity(self.verbose), device.active():
            yield device
