import csv
import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpu_topics.cli.files.writing import write_table
from gpu_topics.runtime.atomic import replacing


def written(table, path):
    write_table([table[:1], table[1:]], path)
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_only_formulas_are_escaped(tmp_path):
    formulas = ["=1+1", "+cmd", "-1_card", "@user", "-", "-2+3", "=\n1", "-5\n=x", "+1 555 0100"]
    formulas += ["\t=1+1", "\r=1+1", "\n@a", " =a", "\x00=a", "\ufeff-a", "＝1+1"]
    others = ["-5", "+1.5e-3", "-1.234,5", "-.5", "-3%", "007", "\ta", "a=b", '"中\r\n文",', "'a"]
    rows = written(pa.table({"=name": formulas + others}), tmp_path / "a.csv")
    assert [cell for (cell,) in rows] == ["'=name", *(f"'{text}" for text in formulas), *others]
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")


TYPED = pa.table(
    {
        "int": [-(2**63), None],
        "float": [-2.0, float("-inf")],
        "decimal": [Decimal("-1.10"), None],
        "time": [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5, 60)],
        "span": [dt.timedelta(hours=2), None],
        "nested": [{"a": ["é"], "b": dt.date(2024, 1, 2)}, None],
        "bytes": [b"abc", b"\xff"],
        "kind": pa.array(["=x", None]).dictionary_encode(),
        "none": [None, None],
    }
)


def test_typed_columns_in_csv(tmp_path):
    assert list(zip(*written(TYPED, tmp_path / "a.csv"), strict=True)) == [
        ("int", str(-(2**63)), ""),
        ("float", "-2.0", "-inf"),
        ("decimal", "-1.10", ""),
        ("time", "2024-01-02 00:00:00", "2024-01-02 03:04:05.000060"),
        ("span", "2:00:00", ""),
        ("nested", '{"a": ["é"], "b": "2024-01-02"}', ""),
        ("bytes", "abc", "/w=="),
        ("kind", "'=x", ""),
        ("none", "", ""),
    ]


def test_parquet_is_exact(tmp_path):
    write_table([TYPED[:1], TYPED[1:]], tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == TYPED.to_pydict()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
