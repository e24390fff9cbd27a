"""cupy.RawModule: compiles unmodified CUDA source with g++ and checks every launch."""

import ctypes
import fcntl
import hashlib
import itertools
import math
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.simulated.arrays import ndarray, unwrap
from tests.simulated.memory import counters, guards, guards_intact

INCLUDE = Path(__file__).parent / "include"
CACHE = Path(tempfile.gettempdir()) / f"gpu_topics-simulated-{os.getuid()}"
# A fiber switch changes statics behind the compiler's back, hence -fno-ipa-reference.
COMPILE = (
    *("g++", "-std=c++17", "-march=x86-64-v3", "-shared", "-fPIC", "-fno-ipa-reference"),
    *("-fno-strict-aliasing", "-fno-math-errno", "-fno-gnu-unique", "-fcf-protection=none"),
    *("-fno-semantic-interposition", "-fno-exceptions", "-w"),
)
# The sanitizer cannot follow fibers' stacks; "undefined" still checks indices of local arrays.
SANITIZE = (
    *("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "--param=asan-stack=0",
)
KERNEL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\s*(\([^{;]*?\))\s*)?(\w+)\s*\(")
MAX_GRID, MAX_BLOCK = (2**31 - 1, 65535, 65535), (1024, 1024, 64)

_process = ctypes.CDLL(None)
SANITIZING = hasattr(_process, "__asan_init")  # the address sanitizer is preloaded
_schedule_seeds = itertools.count()


class KernelError(RuntimeError):
    """A launch did what is an error, or undefined, on a GPU."""


def restart_schedules():
    """Each launch orders its threads differently; from here the same orders come again."""
    global _schedule_seeds
    _schedule_seeds = itertools.count()


class RawModule:
    def __init__(self, *, code, options=()):
        kernels = KERNEL.findall(re.sub(r"//.*", "", code))
        exports = {
            name: f"SIM_EXPORT({name}, sim::first{bounds or '(1024)'})" for bounds, name in kernels
        }
        source = "\n".join([code, *exports.values()])
        macros = [option for option in options if option.startswith("-D")]
        flags = (*macros, *(SANITIZE if SANITIZING else ("-O2", "-fpeel-loops")))
        # PyDLL keeps the interpreter lock: a library runs one launch at a time.
        self._library = ctypes.PyDLL(str(_build(source, flags)))

    def get_function(self, name):
        return RawKernel(self._library, name)


class RawKernel:
    def __init__(self, library, name):
        self.name = name
        self._launch, signature = library[f"launch_{name}"], library[f"signature_{name}"]
        self._launch.restype = signature.restype = ctypes.c_char_p
        self._work = library.take_read_only_loads, library.take_tile_products
        for take in self._work:
            take.restype = ctypes.c_ulonglong
        self._parameters = signature().decode().split()
        self.max_threads_per_block = library[f"max_threads_{name}"]()

    def __call__(self, grid, block, args):
        shape = (*grid, 1, 1)[:3] + (*block, 1, 1)[:3]
        fits = all(0 < n <= most for n, most in zip(shape, MAX_GRID + MAX_BLOCK, strict=True))
        if not fits or math.prod(block) > self.max_threads_per_block:
            raise KernelError(f"{self.name}: invalid launch of grid {grid}, block {block}")
        if len(args) != len(self._parameters):
            raise TypeError(f"{self.name} takes {len(self._parameters)} arguments, not {len(args)}")
        cells = [self._cell(position, value) for position, value in enumerate(args)]
        arrays = {i: unwrap(value) for i, value in enumerate(args) if isinstance(value, ndarray)}
        counters.launches[self.name] += 1
        with _sanitized(arrays.values()):
            error = self._launch(
                (ctypes.c_uint * 6)(*shape),
                (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells)),
                next(_schedule_seeds),
            )
        counters.read_only_loads[self.name] += self._work[0]()
        counters.tile_products[self.name] += self._work[1]()
        if error:
            raise KernelError(f"{self.name}: {error.decode()}")
        for position, array in arrays.items():
            if not guards_intact(array):
                raise KernelError(f"{self.name} wrote out of bounds of argument {position}")

    def _cell(self, position, value):
        """The argument's bytes. CuPy checks none of this: it passes on what it is given."""
        wanted = self._parameters[position]
        if isinstance(value, ndarray):
            given, address = "*" + value.dtype.str[1:], value.data.ptr
            is_vector = wanted.startswith("*V") and address % int(wanted[2:]) == 0
            same_bits = re.sub("[ub]", "i", given) == re.sub("[ub]", "i", wanted)
            if value.flags.c_contiguous and (is_vector or same_bits):
                return np.array(address, np.uintp)
        elif (given := np.asarray(value).dtype.str[1:]) == wanted and np.isscalar(value):
            return np.array(value)
        raise TypeError(
            f"{self.name} argument {position} must be {wanted} (arrays contiguous, aligned and on "
            f"the device), not {given}"
        )


@contextmanager
def _sanitized(arrays):
    """Under the sanitizer, even reading the bytes beside an array is an error."""
    zones = [guard for array in arrays for guard in guards(array)] if SANITIZING else []
    spans = [(ctypes.c_void_p(zone.ctypes.data), ctypes.c_size_t(zone.size)) for zone in zones]
    for span in spans:
        _process["__asan_poison_memory_region"](*span)
    yield
    for span in spans:
        _process["__asan_unpoison_memory_region"](*span)


def _build(source, flags):
    headers = [header.read_text() for header in sorted(INCLUDE.iterdir())]
    key = hashlib.sha256(repr((source, COMPILE, flags, headers)).encode()).hexdigest()[:24]
    library, source_file = CACHE / f"{key}.so", CACHE / f"{key}.cpp"
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with source_file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            source_file.write_text(source, encoding="utf-8")
            unfinished = library.with_suffix(".tmp")
            includes = (f"-I{INCLUDE}", "-include", "simulator.h")
            command = (*COMPILE, *flags, *includes, source_file, "-o", unfinished)
            compiled = subprocess.run(command, capture_output=True, text=True)
            if compiled.returncode:
                raise KernelError(f"g++ cannot compile the kernel:\n{compiled.stderr[:4000]}")
            unfinished.rename(library)
    return library
