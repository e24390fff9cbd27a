"""Finds a table's header among its top rows, or says why it cannot."""

import re
from collections.abc import Sequence
from statistics import median_low

from gpu_topics.cli.files.columns import fold_name, has_name
from gpu_topics.cli.files.source import Source

Row = Sequence[str]

HEAD_ROWS = 30  # searched for a header that names the text column
GUESSED_ROWS = 10  # searched for one that does not
COLUMNS_COMPARED = 100
MOST = 0.8  # of a column's cells
UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
# A name of up to three words, or of a few characters in a script that has no spaces.
LABEL = re.compile(
    rf"(?!([^{UNSPACED}]*[{UNSPACED}]){{8}})[^\s,!?，。！？]+( [^\s,!?]+){{0,2}}(?<!\.)"
)
USUAL_NAME = re.compile(
    r"(.*[ _.-])?(id|date|time|timestamp|label|category|name|title|subject|texte?|texto|body|"
    r"content|document|doc|message|comment|review|feedback|description|summary|abstract|"
    r"question|answer|response|query|sentence|tweet|post|headline|note|verbatim|transcript)s?|"
    r".{0,4}(编号|日期|时间|类别|标签|标题|文本|正文|内容|评论|评价|问题|摘要|描述|反馈)"
)
YEAR = re.compile(r"(19|20)\d\d")


def find_header(source: Source, head: Sequence[Row]) -> tuple[list[str], int] | None:
    """The columns' names and the position of the first row of data. None if no cell is filled."""
    options, widths = source.options, [measure_width(row) for row in head]
    if not any(widths):
        return None
    source.check_width(max(map(len, head)))
    if options.no_header:
        width = len(next(row for row in head if measure_width(row)))
        return [f"column_{at + 1}" for at in range(width)] if width > 1 else ["text"], 0
    usual = median_low(filter(None, widths))
    wide = [at for at, width in enumerate(widths) if 2 * width > usual]
    if options.text_column is None:
        at = wide[_guess_header(source, [head[at] for at in wide])]
    else:
        named = [at for at, row in enumerate(head) if has_name(row, options.text_column)]
        at = next((at for at in named if at in wide), (named or wide)[0])
    if title := _quote_rows(*head[:at]):
        source.remark(f"the header is row {at + 1}; the title above it is left out: {title}.")
    return list(head[at]), at + 1


def measure_width(row: Row) -> int:
    """Up to the last filled cell."""
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def find_shape(cell: str) -> str:
    """What ids, dates and amounts of one column share: "T-0017" gives "a-9"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))


def _guess_header(source: Source, rows: Sequence[Row]) -> int:
    """A header's cells are unlike the cells below them, and a row of data's are alike."""
    cells = [[fold_name(cell[:200]) for cell in row[:COLUMNS_COMPARED]] for row in rows]
    if len(rows) == 1 or list(filter(None, cells[0])) == _number_columns(cells[0], rows[1]):
        return 0
    votes = [_vote(row, cells[at + 1 :]) for at, row in enumerate(cells[:-1][:GUESSED_ROWS])]
    scores = list(map(sum, votes))
    first = _quote_rows(rows[0])
    rivals = [at for at in range(1, len(votes)) if scores[at] > (1 if -1 in votes[at] else 0)]
    rival = max(rivals, key=scores.__getitem__, default=0)
    if rival and scores[rival] >= scores[0] and (max(votes[rival]) > 1 or rival == 1):
        # In one column, the rows above could as well be documents.
        if len(votes[rival]) > 1 and min(votes[rival]) >= 0 and scores[rival] > max(scores[0], 2):
            return rival
        raise source.error(
            f"cannot tell whether {first} or {_quote_rows(rows[rival])} is the header. Name the "
            "documents' column with --text-column, or give --no-header if there is none."
        )
    if scores[0] <= 0:
        is_unsplit = len(rows[0]) == 1 and re.search(r"[,;|]\S", rows[0][0])
        hint = " If it has several columns, give --delimiter." if is_unsplit else ""
        raise source.error(
            f"cannot tell whether {first} is the header or a row of data. Name the documents' "
            f"column with --text-column, or give --no-header if there is none.{hint}"
        )
    if scores[0] == 1:
        source.remark(f"{first} is taken as the header. If it is data, give --no-header.")
    elif 1 in rivals:
        source.remark(
            f"{_quote_rows(rows[1])} is taken as data. If it is the header, name the documents' "
            "column with --text-column."
        )
    return 0


def _number_columns(row: Row, below: Row) -> list[str]:
    """The header that pandas writes for columns without names."""
    return list(map(str, range(len(below) - (not row[0]))))


def _vote(row: Row, below: Sequence[Row]) -> list[int]:
    """For each filled cell: above 0 if it is like a column's name, and below 0 if like data."""
    below = [other for other in below if other != row]  # joined files repeat their header
    return [
        _vote_on_cell(cell, [other[at] for other in below if at < len(other) and other[at]])
        for at, cell in enumerate(row)
        if cell
    ] or [0]


def _vote_on_cell(cell: str, column: list[str]) -> int:
    shape, shapes = find_shape(cell), list(map(find_shape, column))
    if YEAR.fullmatch(cell):  # which names a column as often as it fills one
        return 0
    if cell in column or ("9" in shape and shape in shapes):
        return -1
    is_label = "a" in shape and bool(LABEL.fullmatch(cell))
    if is_label and USUAL_NAME.fullmatch(cell):
        return 2
    values = sum("9" in other and other.count(" ") < 4 for other in shapes)
    words = cell.count(" ") + 1
    sentences = sum(not LABEL.fullmatch(other) or other.count(" ") > words for other in column)
    unlike = max(values * ("9" not in shape), sentences * is_label)
    return int(unlike > MOST * len(column))


def _quote_rows(*rows: Row) -> str:
    text = " ".join(cell for row in rows for cell in row if cell.strip())
    return text and repr(text[:80])
