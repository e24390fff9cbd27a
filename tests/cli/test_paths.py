import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpu_topics.cli.files.inputs import Inputs
from gpu_topics.cli.files.options import ReadOptions
from gpu_topics.runtime.errors import InputError
from tests.support.tables import ROWS, as_csv, cells, workbook


def test_a_folder_of_texts(tmp_path, caplog):
    for name in ("b/2.md", "a.txt", "b/3", ".hidden", "photo.png", "run/topics.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"the file\n{name}")
    expected = [[name, f"the file\n{name}"] for name in ("a.txt", "b/2.md", "b/3")]
    for name in (tmp_path, tmp_path / "**"):
        inputs = Inputs([str(name)], ReadOptions(), out=tmp_path / "run")
        assert cells(inputs) == [["file", "text"], *expected]
        assert inputs.text_column == 1
    assert "left out: 'photo.png'" in caplog.text


def test_several_inputs_are_joined_by_column_name(tmp_path):
    (tmp_path / "1[a].csv").write_text("id,Text\n007,one two three\n")
    (tmp_path / "2.jsonl").write_text('{"text": "four five six", "id": 8, "tag": "x"}')
    expected = [["id", "Text", "tag"], ["007", "one two three", None], ["8", "four five six", "x"]]
    for names in ([""], ["*.*"], ["1[a].csv", "2.jsonl"]):
        assert cells(Inputs([str(tmp_path / name) for name in names], ReadOptions())) == expected
    (tmp_path / "3.csv").write_text("id,body\n9,seven\n")
    with pytest.raises(InputError, match=r"3\.csv.*no column 'Text'"):
        Inputs([str(tmp_path)], ReadOptions("text"))


def read_names(folder, *names, **options):
    return Inputs([str(folder / name) for name in names], ReadOptions("text"), **options)


@pytest.mark.parametrize("name", ["", "**/*.parquet", "*", "**"])
def test_partitioned_parquet_keeps_its_columns_and_skips_leftovers(tmp_path, name):
    rows = [
        {"text": "one", "year": 2023, "shop": "007"},
        {"text": "two", "year": 2024, "shop": "a/b c"},
        {"text": "three", "year": None, "shop": "中"},
    ]
    table = pa.Table.from_pylist(rows)
    pq.write_to_dataset(table, tmp_path, partition_cols=["year", "shop"])
    pq.write_to_dataset(table, tmp_path / "_temporary" / "0")
    pq.write_metadata(table.schema, tmp_path / "_metadata")
    for marker in ("_SUCCESS", "_committed_1", *(f"year=2023/_started_{n}" for n in range(9))):
        (tmp_path / marker).write_text("marker")
    assert read_names(tmp_path, name, keep=False).table().to_pylist() == rows


@pytest.mark.parametrize(
    "names", [["a.csv", "*.csv"], ["", "a.csv"], ["a.csv", "link.csv"], ["a.csv", "run/../a.csv"]]
)
def test_a_file_named_twice_is_read_once(tmp_path, names, caplog):
    (tmp_path / "a.csv").write_text(as_csv(), newline="")
    (tmp_path / "link.csv").symlink_to("a.csv")
    (tmp_path / "run").mkdir()
    assert cells(read_names(tmp_path, *names)) == ROWS and "read once" in caplog.text


def test_a_glob_leaves_out_earlier_results(tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("a.csv", "run/documents.csv"):
        (tmp_path / name).write_text(as_csv(), newline="")
    assert cells(read_names(tmp_path, "**/*.csv", out=tmp_path / "run")) == ROWS


@pytest.mark.parametrize("names", [[""], ["*.xlsx"], ["a.xlsx", "~$a.xlsx"]])
def test_the_lock_file_of_an_open_workbook_is_ignored(tmp_path, names):
    (tmp_path / "a.xlsx").write_bytes(workbook(data=[["text"], ["one"]]))
    (tmp_path / "~$a.xlsx").write_bytes(b"\x04user")
    assert cells(read_names(tmp_path, *names)) == [["text"], ["one"]]
