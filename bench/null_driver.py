"""The real CuPy over a driver that executes nothing, so that it compiles as it would on an H100.

CuPy's modules call CUDA through two tables of C functions. `install` fills those with stand-ins,
and must run before CuPy is imported. Every value that is read back from the "device" is 1.
"""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p, py_object
from importlib import import_module
from typing import Any

ATTRIBUTES = {75: 9, 76: 0, 16: 132, 1: 1024, 39: 2048}  # by cudaDeviceAttr: sm_90, and its sizes
DEVICE_TO_HOST = 2

_api, _libc, _kept = ctypes.pythonapi, ctypes.CDLL(None), []
_api.PyCapsule_GetName.restype, _api.PyCapsule_GetName.argtypes = c_char_p, [py_object]
_api.PyCapsule_SetPointer.argtypes = [py_object, c_void_p]
_libc.calloc.restype, _libc.calloc.argtypes = c_size_t, [c_size_t, c_size_t]


def _copy(target: int, source: int, size: int, kind: int, *_: int) -> None:
    if c_int(kind).value == DEVICE_TO_HOST and size:
        ctypes.memmove(target, b"\x01".ljust(size, b"\x00"), size)


ANSWERS: dict[str, Any] = {
    **dict.fromkeys(("malloc", "hostAlloc"), lambda size, *_: _libc.calloc(size + 1, 1)),
    **dict.fromkeys(("memcpy", "memcpyAsync"), _copy),
    **dict.fromkeys(("driverGetVersion", "runtimeGetVersion"), lambda *_: 13000),
    **dict.fromkeys(("getDeviceCount", "ctxGetCurrent", "moduleLoadData"), lambda *_: 1),
    "deviceGetAttribute": lambda name, *_: ATTRIBUTES.get(c_int(name).value, 0),
    "getDeviceProperties": lambda *_: {"warpSize": 32, "name": b"no GPU"},
    "funcGetAttribute": lambda *_: 1024,
    "_getCUDAMajorVersion": lambda *_: 13,
}


def install() -> None:
    for name in ("runtime", "driver"):
        module = import_module(f"cupy_backends.cuda.api.{name}")
        for function, capsule in module.__pyx_capi__.items():
            result, is_function, _ = _api.PyCapsule_GetName(capsule).decode().partition("(")
            if not is_function:
                continue
            is_object = result.startswith("PyObject")
            answer = ANSWERS.get(function, (lambda *_: None) if is_object else (lambda *_: 0))
            kind = ctypes.PYFUNCTYPE(py_object if is_object else c_size_t, *[c_size_t] * 4)
            _kept.append(kind(answer))
            _api.PyCapsule_SetPointer(capsule, ctypes.cast(_kept[-1], c_void_p))
            setattr(module, function, answer)
