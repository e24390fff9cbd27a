"""A run's folder: the two tables, the model and the report."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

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

    def __init__(self, folder: Path, options: TableOptions, overwrite: bool) -> None:
        self.folder, self.options = folder, options
        self.model, self.report = self.folder / MODEL, self.folder / REPORT
        self.documents, self.topics = self._tables(options.format or "csv")
        is_earlier_run = is_model(self.model)
        if self.model.exists() and not is_earlier_run:
            raise InputError(f"{self.model} exists and is no saved model. Choose another --out.")
        other_format = self._tables("csv" if options.format == "parquet" else "parquet")
        # An earlier run's tables in the other format would no longer match the model.
        self.stale = [self.report, *(other_format if is_earlier_run else ())]
        self.files = [self.documents, self.topics, *self.stale]
        check_free([*self.files, self.model], overwrite, folder=self.model)

    def check_against(self, docs: Documents) -> None:
        check_not_inputs(self.files, docs.paths)
        check_columns(docs.table.column_names, self.options, self.options.format == "parquet")

    def write(self, model: Any, docs: Documents, assigned: Assigned) -> None:
        """An earlier run stays whole until the new tables and model are all on disk."""
        with replacing(self.documents) as documents, replacing(self.topics) as topics:
            write_table(self._labelled(model, docs, assigned), documents)
            write_table([topic_table(model.result_)], topics)
            model.save(self.model)
        for path in self.stale:
            path.unlink(missing_ok=True)
        log.info(f"Wrote {self.documents}, {self.topics} and {self.model}.")
        try:
            write_report(model, docs, self.report)
        except BaseException:
            log.warning(
                f"The tables and the model are safe in {self.folder}, but the report is missing. "
                "`gpu-topics report` makes it without another fit."
            )
            raise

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
