"""How to read the inputs. `--help` imports this, so it imports nothing heavy."""

import io
from dataclasses import dataclass
from typing import Annotated, Literal

from typer import BadParameter, Option


def _check_encoding(name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name or "utf-8")
    except LookupError:
        raise BadParameter(f"{name!r} is unknown. Try utf-8, utf-16, cp1252 or gb18030.") from None
    return name


def _read_delimiter(mark: str | None) -> str | None:
    mark = "\t" if mark in ("tab", r"\t") else mark
    if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
        raise BadParameter(f"give one character such as ';', or the word tab, not {mark!r}.")
    return mark


@dataclass(frozen=True)
class ReadOptions:
    text_column: Annotated[
        str | None, Option(metavar="NAME", help="The documents. Needed if several columns fit.")
    ] = None
    input_format: Annotated[
        Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "txt"] | None,
        Option(
            metavar="KIND", help="csv, tsv, jsonl, json, parquet, xlsx or txt, if not as named."
        ),
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", callback=_check_encoding, help="Such as cp1252. Else detected."),
    ] = None
    delimiter: Annotated[
        str | None,
        Option(metavar="MARK", callback=_read_delimiter, help="Such as ';' or tab. Else detected."),
    ] = None
    no_quotes: Annotated[
        bool | None,
        Option("--no-quotes/--quotes", help="Quotes are ordinary characters, or enclose cells."),
    ] = None
    no_header: Annotated[bool, Option("--no-header", help="The first row is data.")] = False
    sheet: Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook.")] = None
