"""NVRTC's processor time in the first fit on a GPU, with no GPU: `python -m bench.first_use`.

The first-use check and a fit run on the simulated device, which notes each call of CuPy. The real
CuPy then repeats those calls over a driver that executes nothing, with an empty cache. Calls of
its sparse matrices are left out.
"""

import argparse
import operator
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from bench import null_driver

OPERATORS = re.compile(
    r"__([ri]?(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor|[lr]shift)"
    r"|[lg][te]|eq|ne|neg|abs|invert|divmod|[gs]etitem)__"
)


class Layout(NamedTuple):
    """All of an array that CuPy's choice of kernel depends on."""

    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...]


def convert(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return change(value)
    if type(value) is dict:
        return {name: convert(item, kind, change) for name, item in value.items()}
    is_sequence = type(value) in (tuple, list)
    return type(value)(convert(item, kind, change) for item in value) if is_sequence else value


@contextmanager
def noted_calls() -> Iterator[list[Any]]:
    """Yields a list that gets (the real CuPy's function, arguments, keywords) for each call."""
    import cupy

    from tests.simulated import arrays, functions, modules, raw_module

    calls: list[Any] = []

    def watch(owner: Any, name: str, describe: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            call = describe(*arguments, **keywords)
            calls.append(
                convert(call, arrays.ndarray, lambda a: Layout(a.shape, a.dtype, a.strides))
            )
            return original(*arguments, **keywords)

        stack.enter_context(mock.patch.object(owner, name, watched))

    def compile_module(**source: Any) -> None:
        cupy.RawModule(**source).compile()

    with ExitStack() as stack:
        for module in (arrays, functions):
            watch(module, "call", lambda real, _, a, k: (real, a, k))
        for name in filter(OPERATORS.fullmatch, vars(arrays.ndarray)):
            watch(arrays.ndarray, name, lambda *a, name=name: (getattr(cupy.ndarray, name), a, {}))
        watch(
            arrays.ndarray, "get", lambda array, **_: (operator.methodcaller("get"), (array,), {})
        )
        watch(functions.Ufunc, "__call__", lambda ufunc, *a, **k: (ufunc._real, a, k))
        watch(functions.Ufunc, "_at", lambda ufunc, *a: (ufunc._real.at, a, {}))
        watch(modules.cupy, "asarray", lambda *a, **k: (cupy.asarray, a, k))
        watch(raw_module.RawModule, "__init__", lambda _, **k: (compile_module, (), k))
        yield calls


def replay(calls: list[Any]) -> tuple[list[tuple[float, str]], Counter]:
    """Each compilation's seconds and first kernel, and the calls that failed."""
    import cupy

    compilations, failures = [], Counter()
    compile_program = cupy.cuda.compiler._NVRTCProgram.compile
    memory = cupy.cuda.alloc(1 << 28) + (1 << 27)

    def timed(program: Any, *arguments: Any) -> Any:
        started = time.process_time()
        result = compile_program(program, *arguments)
        name = re.search(r"__global__\s+void\s+(?:__launch_bounds__.*\s+)?(\w+)", program.src)
        compilations.append((time.process_time() - started, name[1] if name else "no kernel"))
        return result

    def make_array(layout: Layout) -> Any:
        return cupy.ndarray(layout.shape, layout.dtype, memory, layout.strides)

    # These are compiled ahead of time, and would look for a driver of their own.
    sorts = dict.fromkeys(("sort", "argsort", "lexsort"), mock.DEFAULT)
    with (
        mock.patch.object(cupy.cuda.compiler._NVRTCProgram, "compile", timed),
        mock.patch.multiple(cupy.cuda.thrust, **sorts),
    ):
        for function, arguments, keywords in convert(calls, Layout, make_array):
            try:
                function(*arguments, **keywords)
            except Exception:
                failures[getattr(function, "__name__", str(function))] += 1
    return compilations, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=700)
    parser.add_argument("--untuned", action="store_true", help="with CuPy's own settings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(CUPY_CACHE_DIR=cache, XDG_CACHE_HOME=cache)
        null_driver.install()
        from gpu_topics import BERTopic
        from gpu_topics.runtime.device import compiler, select_device
        from tests.simulated import simulated_cuda
        from tests.timed_fit import planted_topics

        texts, embeddings, _ = planted_topics(options.documents)
        with noted_calls() as calls, simulated_cuda():
            device = select_device("cuda")
            checks = len(calls)
            BERTopic(device=device, engine="builtin", verbose=False).fit(texts, embeddings)
        with ExitStack() as stack:
            if not options.untuned:
                stack.enter_context(compiler.quick_compilation(sys.modules["cupy"]))
            for part, some in (("first-use check", calls[:checks]), ("fit", calls[checks:])):
                compilations, failures = replay(some)
                total = sum(seconds for seconds, _ in compilations)
                print(f"{part}: {len(compilations)} compilations, {total:.1f} s of processor time")
                slowest = sorted(compilations, reverse=True)[:8]
                print("  slowest:", ", ".join(f"{name} {s:.2f}" for s, name in slowest))
                if failures:
                    print(
                        f"  of {len(some):,} calls, these could not be repeated: {dict(failures)}"
                    )


if __name__ == "__main__":
    main()
