"""Small files that stand for huge tables are refused before they are unpacked."""

import gzip
import io
import json
import lzma
import random
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpu_topics.cli.files import delimited, records, source, workbook_size
from gpu_topics.runtime.errors import InputError
from tests.support.tables import cells, workbook

MEGABYTE = 1 << 20


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(source, "GROWTH_ALLOWANCE", MEGABYTE)
    for module in (source, delimited, records, workbook_size):
        for name in ("BATCH_CHARACTERS", "FIELD_LIMIT", "LINE_LIMIT", "HEAD_CHARACTERS"):
            if hasattr(module, name):
                monkeypatch.setattr(module, name, MEGABYTE // 8)


def with_part(name, change):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(data=[["text"], ["mark"]]))) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if name in part else old.read(part))
    return packed.getvalue()


def refuse(read, content, name, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(content, name, text_column="text", encoding="utf-8")
        assert tracemalloc.get_traced_memory()[1] < 16 * MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "start", "filler"),
    [
        ("a.csv.gz", b'id,text\n1,"', b"a"),
        ("a.csv.gz", b'id,text\n1,"', b"a" * 1023 + b"\n"),
        ("a.csv.xz", b"id,text\n", b"1," + b"a" * 1021 + b"\n"),
        ("a.json.gz", b'[{"text": "', b"a"),
        ("a.json.gz", b"[", b"[], "),
        ("a.parquet.gz", b"", b"\0"),
        ("a.xlsx.gz", b"", b"\0"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_unpacks_without_end(read, name, start, filler):
    pack = lzma.compress if name.endswith("xz") else gzip.compress
    content = pack(start) + pack(filler * (MEGABYTE // len(filler))) * 200
    refuse(read, content, name, "unpacks to more than|longer than the limit")


def test_one_huge_cell(read):
    text = b"a" * 20 * MEGABYTE
    refuse(read, with_part("xml", lambda xml: xml.replace(b"mark", text)), "a.xlsx", "unpacks to")
    pq.write_table(pa.table({"text": [text]}), content := io.BytesIO(), compression="zstd")
    refuse(read, content.getvalue(), "a.parquet", "unpacks to")

    text = random.Random(0).randbytes(MEGABYTE).hex().encode()
    refuse(read, with_part("xml", lambda xml: xml.replace(b"mark", text)), "a.xlsx", "longer than")
    refuse(read, b'[{"text": "' + text + b'"}]', "a.json", "longer than")


def test_a_stray_cell_counts_only_with_a_value_and_in_the_sheet_that_is_read(read):
    def with_row(part, cell):
        row = b'<row r="1048576"><c r="BZ1048576"%s</row></sheetData>' % cell
        return with_part(part, lambda xml: xml.replace(b"</sheetData>", row))

    value = b"><v>1</v></c>"
    refuse(read, with_row("sheet2", value), "a.xlsx", "row 1,048,576 and column 78")
    for content in (with_row("sheet2", b' s="0"/>'), with_row("sheet1", value)):
        assert cells(read(content, "a.xlsx", sheet="data")) == [["text"], ["mark"]]


def test_a_stray_cell_in_ods(read):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = (
        f"<table:table><table:table-row>{cell}</table:table-row>"
        '<table:table-row table:number-rows-repeated="999998"/><table:table-row>'
        f'<table:table-cell table:number-columns-repeated="77"/>{cell}</table:table-row>'
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", rows)
    refuse(read, content.getvalue(), "a.ods", "row 1,000,000 and column 78")


def test_tables_of_nearly_nothing_but_empty_cells(read, monkeypatch):
    monkeypatch.setattr(records, "BATCH_CHARACTERS", MEGABYTE)
    lines = "\n".join(json.dumps({"text": "a", f"key{n}": 1}) for n in range(20_000))
    refuse(read, lines, "a.jsonl", "20,001 different keys")
    refuse(read, "text" + ",a" * 999 + "\n" * 100_000, "a.csv", "lines are blank")
    refuse(read, "text" + ",a" * 20_000 + "\n1", "a.csv", "more columns than")
