"""The report and the notebook figures. Plotting libraries load when one is first made."""

from pathlib import Path
from typing import Any

from gpu_topics.corpus import as_texts, check_rows
from gpu_topics.estimators.mapping import Mapping


class Visuals(Mapping):
    def report(
        self,
        path: str | Path,
        docs: Any,
        *,
        embeddings: Any = None,
        timestamps: Any = None,
        classes: Any = None,
        title: str | None = None,
        include_text: bool = True,
    ) -> Path:
        """Writes one HTML file that works offline: a map, a table and each topic's details.

        Args:
            docs: The training documents, or others, which the model then assigns.
            embeddings: One for each document. They spare the encoder's work.
            timestamps, classes: One for each document, to show trends and the mix of classes.
            include_text: False leaves out the documents, and words that only one of them uses.
        """
        from gpu_topics.report import by_class, by_period, report_content, write_page

        topics, texts, path = self.result_, as_texts(docs), Path(path).expanduser()
        if path.is_dir():
            raise IsADirectoryError(
                f"{path} is a folder. Name a file, as in {path / 'report.html'}."
            )
        check_rows(len(texts), timestamps=timestamps, classes=classes)
        periods = None if timestamps is None else by_period(timestamps)
        groups = None if classes is None else by_class(classes)
        documents = self._map(texts, embeddings)
        with self._running() as device:
            shown = texts if include_text else None
            content = report_content(topics, documents, shown, periods, groups, device)
        write_page(path, title or "Topic report", content)
        return path
