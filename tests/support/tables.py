"""Small input files for the readers."""

import csv
import io

import pytest

from gpu_topics.cli.files.cells import as_text

ROWS = [
    ["id", "text", "note"],
    ["007", "My card has not arrived, it's been two weeks", "NA"],
    ["1e5", 'The café charged £5 twice for "one" order', "null"],
    ["12345678901234567890123", "Why was it declined?\r\nPlease help; thanks", "  padded "],
    ["#4", "Où est ma carte, s’il vous plaît", ""],
]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def cells(inputs):
    table = inputs.table()
    columns = (as_text(column).to_pylist() for column in table.columns)
    return [table.column_names, *map(list, zip(*columns, strict=True))]


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()
