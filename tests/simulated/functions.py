"""CuPy's dense functions: every name that the installed CuPy shares with NumPy."""

from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType

import cupy as real_cupy
import numpy as np

from tests.simulated import arrays
from tests.simulated.arrays import call, compute, host_index, ndarray, operand, unwrap, wrap
from tests.simulated.memory import allocate, counters, share
from tests.simulated.signatures import named_arguments

# The types that CuPy has atomics for.
INTEGERS = ("int32", "int64", "uint32", "uint64")
AT_TYPES = {
    "add": (*INTEGERS, "float16", "float32", "float64"),
    "subtract": ("int32", "uint32"),
    **dict.fromkeys(("maximum", "minimum"), (*INTEGERS, "float32", "float64")),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), INTEGERS),
}
UFUNC_METHODS = {
    "reduce": ("add", "multiply"),
    "accumulate": ("add", "multiply"),
    "reduceat": ("add",),
    "at": tuple(AT_TYPES),
}
SIZE_FROM_DATA = ("argwhere", "compress", "extract", "flatnonzero", "nonzero", "unique")

_atomic_order = np.random.default_rng(0)  # never reseeded: float sums differ from call to call


class Mirror(ModuleType):
    """A module with those names of `real` that `reference` has too, or that `own` gives."""

    def __init__(self, real, reference=None, adapt=None, **own):
        super().__init__(real.__name__)
        self.__spec__ = ModuleSpec(real.__name__, None, is_package=True)
        self.__path__ = []
        self._real, self._reference, self._adapt = real, reference, adapt or mirror
        for name, value in own.items():
            getattr(real, name)
            setattr(self, name, value)

    def __getattr__(self, name):
        if name.startswith("_") or name not in vars(self._real):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        real, reference = getattr(self._real, name), getattr(self._reference, name, None)
        if real is not reference and not (callable(real) and callable(reference)):
            raise AttributeError(f"{self.__name__}.{name} is not simulated: see tests/simulated")
        setattr(self, name, real if real is reference else self._adapt(real, reference))
        return getattr(self, name)


def mirror(real, reference):
    if isinstance(real, real_cupy.ufunc):
        return Ufunc(real, reference)
    function = REPLACEMENTS.get(reference, reference)
    if reference.__name__.startswith(SIZE_FROM_DATA):
        function = arrays.waiting(function)
    return lambda *args, **kwargs: call(real, function, args, kwargs)


class Ufunc:
    def __init__(self, real, reference):
        self._real, self._reference = real, reference

    def __call__(self, *args, **kwargs):
        if unknown := set(kwargs) - {"out", "dtype", "casting"}:
            raise TypeError(f"CuPy's ufuncs take no {unknown}")
        for value in args:
            operand(value)
        arrays.check_argument(self._reference.__name__, "out", kwargs.get("out"))
        return compute(self._reference, args, kwargs)

    def __getattr__(self, method):
        real, name = getattr(real_cupy.ufunc, method), self._reference.__name__
        if name not in UFUNC_METHODS.get(method, (name,)):
            raise NotImplementedError(f"`cupy.{name}.{method}` is not supported")
        if method == "at":
            return self._at
        function = getattr(self._reference, method)
        return lambda *args, **kwargs: call(
            real, lambda _, *rest, **named: function(*rest, **named), (self._real, *args), kwargs
        )

    def _at(self, a, indices, b):
        name, target, key = self._reference.__name__, operand(a), host_index(indices)
        if target.dtype.name not in AT_TYPES[name]:
            raise TypeError(f"cupy.{name}.at only supports {AT_TYPES[name]}, not {target.dtype}")
        values = np.asarray(operand(b)).astype(target.dtype)
        if name == "add" and target.dtype.kind == "f":
            cells = np.arange(target.size).reshape(target.shape)[key]
            order = _atomic_order.permutation(cells.size)
            key = np.unravel_index(cells.ravel()[order], target.shape)
            values = np.broadcast_to(values, cells.shape).ravel()[order]
        self._reference.at(target, key, values)


def _bincount(x, weights=None, minlength=None):
    counters.host_waits += 2  # for the smallest and the largest value
    if weights is not None and weights.shape == x.shape:
        order = _atomic_order.permutation(len(x))
        x, weights = x[order], weights[order]
    return np.bincount(x, weights, int(minlength or 0))


def _empty_like(prototype, dtype=None, order="K", subok=None, shape=None):
    like = np.empty_like(prototype, dtype, order, shape=shape)
    return allocate(like.shape, like.dtype, "F" if np.isfortran(like) else "C")


def _searchsorted(a, v, side="left", sorter=None):
    if not isinstance(v, np.ndarray | int | float):
        raise NotImplementedError("CuPy searches for Python scalars and device arrays only")
    return np.searchsorted(a, v, side, sorter)


def _where(condition, *choices):
    counters.host_waits += not choices
    return np.where(condition, *choices)


REPLACEMENTS = {
    np.argsort: arrays.stable(np.argsort),
    np.bincount: _bincount,
    np.count_nonzero: lambda a, axis=None: np.asarray(np.count_nonzero(a, axis)),
    np.array_equal: lambda *args, **kwargs: np.asarray(np.array_equal(*args, **kwargs)),
    np.allclose: lambda *args, **kwargs: np.asarray(np.allclose(*args, **kwargs)),
    np.dot: arrays.in_float32(np.dot),
    np.empty: lambda shape, dtype=float, order="C": allocate(shape, dtype, order),
    np.empty_like: _empty_like,
    np.repeat: arrays.repeat,
    np.searchsorted: _searchsorted,
    np.sort: arrays.stable(np.sort),
    np.where: _where,
}


def _transfer(name):
    """`array` and `asarray`, the ways from the host to the device."""

    def transfer(source, *args, **kwargs):
        named_arguments(getattr(real_cupy, name), (source, *args), kwargs)
        kwargs.pop("blocking", None)
        if isinstance(source, ndarray):
            return compute(getattr(np, name), (source, *args), kwargs)
        result = ndarray(np.array(getattr(np, name)(unwrap(source), *args, **kwargs), order="K"))
        counters.bytes_to_device += result.nbytes
        return result

    return transfer


def _matmul(a, b, out=None):
    return compute(arrays.in_float32(np.matmul), (operand(a), operand(b)), {"out": out})


def _asnumpy(a, stream=None, order="C", out=None):
    return a.get(order=order, out=out) if isinstance(a, ndarray) else np.asarray(a, order=order)


class Generator:
    """As on a GPU, a seed gives other numbers than NumPy's."""

    def __init__(self, seed=None):
        self._generator = np.random.Generator(np.random.SFC64(seed))

    def __getattr__(self, name):
        real = getattr(real_cupy.random.Generator, name)
        draw = getattr(np.random.Generator, name)
        return lambda *args, **kwargs: wrap(
            np.asarray(unwrap(call(real, draw, (self._generator, *args), kwargs)))
        )


linalg = Mirror(real_cupy.linalg, np.linalg)
random = Mirror(real_cupy.random, default_rng=Generator, Generator=Generator)
dense_module = partial(
    Mirror,
    real_cupy,
    np,
    ndarray=ndarray,
    linalg=linalg,
    random=random,
    matmul=_matmul,
    asnumpy=_asnumpy,
    from_dlpack=lambda tensor: ndarray(share(np.from_dlpack(tensor))),
    **{name: _transfer(name) for name in ("array", "asarray", "asanyarray")},
)
