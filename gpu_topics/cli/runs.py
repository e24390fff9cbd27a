"""A run's folder: the tables, the model and the report."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpu_topics.cli import answers
from gpu_topics.cli.destinations import check_free, check_not_inputs
from gpu_topics.cli.documents import Documents
from gpu_topics.cli.files.writing import write_table
from gpu_topics.cli.models import MODEL, Assigned
from gpu_topics.cli.options import TableOptions
from gpu_topics.cli.tables import check_columns, topic_table, with_topics
from gpu_topics.runtime.atomic import replacing
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log
from gpu_topics.topics.storage.folder import is_model

REPORT = "report.html"


class Run:
    """Creating one checks that the folder can take it. Other files there are never touched."""

    def __init__(
        self, folder: Path, options: TableOptions, overwrite: bool, is_update: bool = False
    ) -> None:
        self.folder, self.options = folder, options
        self.overwrite, self.is_update = overwrite, is_update
        self.model, self.report = self.folder / MODEL, self.folder / REPORT
        self.documents, self.topics = self._tables(options.format or "csv")
        is_earlier_run = is_model(self.model)
        if self.model.exists() and not is_earlier_run:
            raise InputError(f"{self.model} exists and is no saved model. Choose another --out.")
        other_format = self._tables("csv" if options.format == "parquet" else "parquet")
        # An earlier run's tables in the other format would no longer match the model.
        self.stale = [self.report, *(other_format if is_earlier_run else ())]
        paths = (folder / f"{name}.{kind}" for name in answers.NAMES for kind in ("csv", "parquet"))
        self.stale += [path for path in paths if is_earlier_run and answers.is_answer_file(path)]
        self.files = [self.documents, self.topics, *self.stale]
        check_free([*self.files, self.model], overwrite, folder=self.model)

    def check_against(self, docs: Documents) -> None:
        wanted = [self._answer_path(name) for name in answers.list_wanted(docs, self.is_update)]
        check_free([self.topics, *wanted], self.overwrite)
        check_not_inputs([*self.files, *wanted], docs.paths)
        check_columns(docs.table.column_names, self.options, self.options.format == "parquet")

    def write(self, model: Any, docs: Documents, assigned: Assigned) -> answers.Answers:
        """An earlier run stays whole until the new tables and model are all on disk."""
        found = answers.find_answers(model.result_, docs, self.is_update)
        tables: dict[Path, Iterable[pa.Table]] = {
            self.documents: self._labelled(model, docs, assigned),
            self.topics: [topic_table(model.result_)],
            **{self._answer_path(name): [answers.as_file_table(t)] for name, t in found.items()},
        }
        with ExitStack() as stack:
            for path, batches in tables.items():
                write_table(batches, stack.enter_context(replacing(path)))
            model.save(self.model)
        for path in set(self.stale) - tables.keys():
            path.unlink(missing_ok=True)
        log.info(f"Wrote {', '.join(map(str, tables))} and {self.model}.")
        try:
            write_report(model, docs, self.report)
        except BaseException:
            log.warning(
                f"The tables and the model are safe in {self.folder}, but the report is missing. "
                "`gpu-topics report` makes it without another fit."
            )
            raise
        return found

    def _answer_path(self, name: str) -> Path:
        return self.topics.with_stem(name)

    def _labelled(self, model: Any, docs: Documents, assigned: Assigned) -> Iterator[pa.Table]:
        done = 0
        for table in docs.streamed.batches() if docs.streamed else [docs.table]:
            ids, probabilities = (column[done : done + len(table)] for column in assigned)
            yield with_topics(table, model.result_, ids, probabilities, self.options.column_prefix)
            done += len(table)

    def _tables(self, suffix: str) -> tuple[Path, Path]:
        return self.folder / f"documents.{suffix}", self.folder / f"topics.{suffix}"


def write_report(model: Any, docs: Documents, path: Path) -> None:
    with replacing(path) as draft:
        model.report(
            draft,
            docs.texts,
            embeddings=docs.embeddings,
            timestamps=docs.timestamps,
            classes=docs.classes,
            title=docs.title,
            include_text=docs.include_text,
        )
    log.info(f"Wrote {path}.")
