"""The device array: NumPy's results behind CuPy's rules."""

import operator
import sys
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np

from tests.simulated.memory import borrow, counters, on_device
from tests.simulated.signatures import named_arguments

# Parameters that CuPy reads on the host. Every other sequence must be a device array.
HOST_PARAMETERS = {
    *("shape", "newshape", "new_shape", "dims", "dimensions", "axis", "axes", "kth", "reps"),
    *("source", "destination", "shift", "pad_width", "constant_values", "indices_or_sections"),
    *("start", "stop", "step", "num", "size", "range", "k", "n", "N", "M", "out_shape"),
}
EITHER_PARAMETERS = {"q", "bins", "repeats"}


class ndarray:
    __array_priority__ = 100
    __hash__ = None
    __slots__ = ("__weakref__", "_values")

    def __init__(self, values):
        self._values = on_device(np.asarray(values))

    def __getattr__(self, name):
        real = None if name.startswith("_") else getattr(real_cupy.ndarray, name, None)
        if real is None:
            raise AttributeError(f"CuPy's ndarray has no attribute {name!r}")
        if not callable(real):
            return wrap(getattr(self._values, name), scalars=False)
        method = METHODS.get(name) or getattr(np.ndarray, name)
        return lambda *args, **kwargs: call(real, method, (self, *args), kwargs)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def device(self):
        return sys.modules["cupy"].cuda.Device()

    def get(self, stream=None, order="C", out=None, blocking=True):
        if out is None:
            return self._read().copy(order)
        out[...] = self._read()
        return out

    def set(self, arr, stream=None):
        if (arr.shape, arr.dtype) != (self.shape, self.dtype):
            raise TypeError(f"cannot set {self.dtype}{self.shape} from {arr.dtype}{arr.shape}")
        counters.bytes_to_device += arr.nbytes
        self._values[...] = arr

    def item(self):
        return self._read().item()

    def tolist(self):
        return self._read().tolist()

    def tobytes(self, order="C"):
        return self._read().tobytes(order)

    def _read(self):
        counters.host_waits += 1
        counters.bytes_to_host += self._values.nbytes
        return self._values

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed: use device.to_host")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return getattr(getattr(sys.modules["cupy"], ufunc.__name__), method)(*inputs, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        module = sys.modules[function.__module__.replace("numpy", "cupy")]
        return getattr(module, function.__name__)(*args, **kwargs)

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__

    def __dlpack__(self, **kwargs):
        return self._values.__dlpack__(**kwargs)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[row] for row in range(len(self)))

    def __bool__(self):
        return bool(self._read())

    def __int__(self):
        return int(self._read())

    def __float__(self):
        return float(self._read())

    def __format__(self, spec):
        return format(self._read(), spec)

    def __repr__(self):
        return f"device {self._values!r}"

    def __reduce__(self):
        return ndarray, (self.get(),)

    def __getitem__(self, key):
        key = host_index(key)
        # A trailing ellipsis makes one element a view, as it is in CuPy.
        return ndarray(self._values[key if any(k is ... for k in key) else (*key, ...)])

    def __setitem__(self, key, value):
        key, value = host_index(key), operand(value)
        is_scatter = np.ndim(value) and any(np.ndim(k) and k.dtype != bool for k in key)
        with np.errstate(all="ignore"):
            if is_scatter:
                given = self._values[key]
                given[...] = value
            self._values[key] = value
        if is_scatter and not np.array_equal(self._values[key], given, equal_nan=True):
            raise ValueError("repeated indices got different values: a GPU keeps any one")


def wrap(result, scalars=True):
    """NumPy's result as CuPy would return it."""
    if isinstance(result, np.ndarray) or (scalars and isinstance(result, np.generic)):
        return ndarray(result)
    if isinstance(result, tuple | list):
        items = [wrap(item, scalars) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else type(result)(items)
    return result


def unwrap(value):
    if isinstance(value, ndarray):
        return value._values
    return type(value)(map(unwrap, value)) if type(value) in (tuple, list) else value


def operand(value):
    """The values of a device array or a scalar."""
    if not isinstance(value, ndarray | int | float | complex | np.number | np.bool_):
        raise TypeError(f"Unsupported type {type(value)}: move it with device.asarray")
    return unwrap(value)


def host_index(key):
    """Indices may come from the host. NumPy then refuses those that a GPU would wrap around."""
    parts = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            part = slice(*(int(end) if isinstance(end, ndarray) else end for end in ends))
        elif isinstance(part, list | tuple | range | np.ndarray):
            part = np.asarray(part, dtype=None if np.size(part) else np.int64)
            counters.bytes_to_device += part.nbytes
        part = unwrap(part)
        if isinstance(part, np.ndarray) and part.dtype == bool:
            counters.host_waits += 1  # for the number of true values
        parts.append(part)
    return tuple(parts)


def check_argument(function, name, value):
    items = value if isinstance(value, tuple | list) else [value]
    if name in HOST_PARAMETERS:
        if any(isinstance(item, ndarray) for item in items):
            raise TypeError(f"{function}: {name} must be a host value, not a device array")
    elif name in EITHER_PARAMETERS and not isinstance(value, np.ndarray):
        return
    elif isinstance(value, tuple | list):
        if not all(isinstance(item, ndarray | None) for item in items):
            raise TypeError(f"{function}: {name} must be or hold device arrays, not {value!r:.60}")
    elif isinstance(value, range) or (
        hasattr(value, "__array__") and not isinstance(value, ndarray | np.generic | type)
    ):
        operand(value)


def call(real, function, args, kwargs):
    """Call NumPy's `function` if CuPy's `real` would accept the arguments."""
    for name, value in named_arguments(real, args, kwargs):
        check_argument(real.__name__, name, value)
    return compute(function, args, kwargs)


def compute(function, args, kwargs):
    with np.errstate(all="ignore"):  # a GPU raises no floating-point warnings
        result = function(*unwrap(args), **{name: unwrap(v) for name, v in kwargs.items()})
    if args and isinstance(args[0], ndarray) and result is args[0]._values:
        return args[0]
    return wrap(result)


def in_float32(function):
    """NumPy's float16 products are very slow; a GPU also sums them in float32."""

    def product(a, b, out=None):
        if np.result_type(a, b) != np.float16 or out is not None:
            return function(a, b, out=out)
        return function(a.astype(np.float32), b.astype(np.float32)).astype(np.float16)

    return product


def stable(function):
    def sort(values, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        # Thrust sorts a copy, with any indices, between two buffers.
        borrow(2 * (values.nbytes + 8 * values.size * (function.__name__ == "argsort")))
        return function(values, axis=axis, kind="stable")

    return sort


def waiting(function):
    """For a function whose result's size must be read back from the device."""

    def counted(*args, **kwargs):
        counters.host_waits += 1
        return function(*args, **kwargs)

    return counted


def repeat(a, repeats, axis=None):
    result = np.repeat(a, repeats, axis)
    if isinstance(repeats, np.ndarray):
        counters.host_waits += 2  # for the sum and the least of the repeats
        borrow(16 * (repeats.size + int(repeats.sum())))  # it searches their running sum
    return result


def _astype(values, dtype, order="K", casting=None, subok=None, copy=True):
    if casting is not None or subok is not None:
        raise TypeError("CuPy's astype supports neither casting nor subok")
    return values.astype(dtype, order, copy=copy)


METHODS = {
    "argsort": stable(np.ndarray.argsort),
    "astype": _astype,
    "dot": in_float32(np.dot),
    "nonzero": waiting(np.ndarray.nonzero),
    "repeat": repeat,
    "sort": stable(np.ndarray.sort),
}


def _operator(function, reflected=False):
    def method(*operands):
        if hasattr(operands[-1], "tocsr"):
            return NotImplemented
        for value in operands:
            operand(value)
        return compute(function, operands[::-1] if reflected else operands, {})

    return method


_ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
for _name in _ARITHMETIC.split():
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), reflected=True))
    setattr(ndarray, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__")))
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert"):
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, _name)))
ndarray.__divmod__ = _operator(divmod)
ndarray.__matmul__ = _operator(in_float32(np.matmul))
