import numpy as np
import pytest
import scipy.sparse
import torch

from gpu_topics.runtime.vectors import read_floats, unit_vectors

VALUES = np.random.default_rng(0).normal(size=(50, 13))


def assert_directions(vectors, values, device):
    expected = values / np.linalg.norm(values, axis=1, keepdims=True)
    assert vectors.dtype == device.vector_dtype
    tolerance = 4 * np.finfo(device.vector_dtype).eps
    np.testing.assert_allclose(device.to_host(vectors), expected, atol=tolerance)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "g", "i1", "u1", "i8", "?"])
def test_every_real_dtype(device, dtype):
    values = np.abs(VALUES * 30).astype(dtype)
    values[0, 0] = -128 if dtype == "i1" else 1  # whose absolute value overflows
    assert_directions(unit_vectors(values, device), values.astype(np.float64), device)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e37), ("f4", 1e-30), ("f8", 1e300), ("f8", 1e-300)]
)
def test_extreme_scales(device, dtype, scale):
    assert_directions(unit_vectors((VALUES * scale).astype(dtype), device), VALUES, device)


def test_every_container_gives_the_same_and_is_left_unchanged(device, tmp_path):
    values = VALUES.astype(np.float32)
    rows = np.array([7, 3, 3, 49])
    expected = device.to_host(unit_vectors(values, device))[rows]
    np.save(tmp_path / "values.npy", values)
    for given in (
        values.copy(),
        np.asfortranarray(values),
        np.load(tmp_path / "values.npy", mmap_mode="r"),
        torch.tensor(values, requires_grad=True),
        device.asarray(values.copy()),
    ):
        np.testing.assert_array_equal(device.to_host(unit_vectors(given, device, rows)), expected)
        unit_vectors(given, device)
        np.testing.assert_array_equal(device.to_host(given), values)


def test_bfloat16(device):
    tensor = torch.tensor(VALUES).bfloat16()
    assert_directions(unit_vectors(tensor, device), tensor.double().numpy(), device)


def test_batches_are_bounded_and_change_nothing(device, monkeypatch):
    whole = device.to_host(unit_vectors(VALUES, device))
    moved, asarray = [], device.asarray
    monkeypatch.setattr(device, "rows_per_batch", lambda _: 7)
    monkeypatch.setattr(
        device, "asarray", lambda a, dtype: moved.append(len(a)) or asarray(a, dtype)
    )
    np.testing.assert_array_equal(device.to_host(unit_vectors(VALUES, device)), whole)
    assert max(moved) == 7


@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN"), (-np.inf, "inf"), (0, "zeros")])
def test_the_first_bad_row_is_named(device, monkeypatch, value, words):
    monkeypatch.setattr(device, "rows_per_batch", lambda _: 7)
    values = VALUES.copy()
    values[[23, 40], : 1 if value else None] = value
    with pytest.raises(ValueError, match=f"Row 23 .*{words}"):
        unit_vectors(values, device)
    with pytest.raises(ValueError, match="Row 40 "):
        unit_vectors(values, device, np.arange(30, 50))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.ones(5), r"2-D.*\(5,\)"),
        (np.ones((2, 3, 4)), "2-D"),
        (np.ones((2, 0)), "2-D"),
        (np.ones((2, 2), complex), "real numbers"),
        ([["a", "b"]], "real numbers"),
        (scipy.sparse.eye(3), "dense"),
    ],
)
def test_what_is_no_matrix_of_numbers_is_refused(device, values, words):
    with pytest.raises(ValueError, match=words):
        unit_vectors(values, device)


@pytest.mark.parametrize(
    ("rows", "reads"),
    [(np.delete(np.arange(500), [7, 300]), slice), (np.arange(0, 500, 50), np.ndarray)],
    ids=["nearly all", "a few"],
)
def test_dense_rows_are_uploaded_as_a_span_and_picked_on_the_device(device, rows, reads):
    class Watched(np.ndarray):
        def __getitem__(self, key):
            keys.append(type(key))
            return np.asarray(self)[key]

    keys, values = [], np.random.default_rng(0).normal(size=(500, 4)).astype(np.float16)
    values[7] = np.nan  # a row that is not wanted may hold anything
    batch = read_floats(values.view(Watched), rows, device)
    np.testing.assert_array_equal(device.to_host(batch), values[rows])
    assert keys == [reads]
    assert len(unit_vectors(values, device, rows[::-1])) == len(rows)
