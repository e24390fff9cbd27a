"""Compiles the kernels as CuPy would, but with no GPU. `make kernel-report` prints their costs."""

import re
from typing import NamedTuple

from gpu_topics.runtime.device.compiler import KERNELS, compile_options, kernel_source

# Limits of one multiprocessor on sm_90.
WARPS, BLOCKS, REGISTERS, SHARED_BYTES = 64, 32, 65536, 228 << 10
REGISTER_STEP, SHARED_RESERVED = 8, 1 << 10
USUAL_THREADS = 128  # for a kernel that states no launch bounds


class Resources(NamedTuple):
    kernel: str
    threads: int
    registers: int
    shared_bytes: int
    stack_bytes: int
    spill_bytes: int

    @property
    def occupancy(self):
        """The share of a multiprocessor's warps that can be resident, on sm_90."""
        warps = -(-self.threads // 32)
        warp_registers = 32 * REGISTER_STEP * -(-self.registers // REGISTER_STEP)
        blocks = min(
            BLOCKS,
            WARPS // warps,
            REGISTERS // 4 // warp_registers * 4 // warps,  # four register files
            SHARED_BYTES // (self.shared_bytes + SHARED_RESERVED),
        )
        return blocks * warps / WARPS


def variants():
    """(file, macros as text): each file's defaults, and each of its `// variants:` lines."""
    return [
        (path.name, macros)
        for path in sorted(KERNELS.glob("*.cu"))
        for macros in ["", *re.findall(r"^// variants: *(.+)", path.read_text("utf-8"), re.M)]
    ]


def compile_variant(file, macros, architecture="sm_90"):
    options = compile_options(dict(macro.split("=") for macro in macros.split()))
    return compile_source(kernel_source(file), options, architecture)


def compile_source(source, options, architecture="sm_90"):
    """The resources of each kernel in the source. CuPy's public route needs a driver."""
    import cupy

    options = (
        *cupy._core.core.assemble_cupy_compiler_options(options),
        *("-ftz=true", f"-arch={architecture}", "--device-as-default-execution-space"),
        "--ptxas-options=-v",
    )
    if cupy.cuda.nvrtc.getVersion() >= (12, 9):
        options += ("--no-cache",)  # a result from the driver's cache comes with no log
    program = cupy.cuda.compiler._NVRTCProgram(source, "kernel.cu", method="cubin")
    cubin = program.compile(options)[0]
    entries = cupy.cuda.nvrtc.getProgramLog(program.ptr).split("Compiling entry function '")[1:]
    return [_resources(entry, cubin) for entry in entries]


def _resources(entry, cubin):
    def total(pattern):
        return sum(map(int, re.findall(pattern, entry)))

    name = entry.partition("'")[0]
    return Resources(
        name,
        _launch_bound(cubin, name) or USUAL_THREADS,
        total(r"Used (\d+) registers"),
        total(r"(\d+) bytes smem"),
        total(r"(\d+) bytes stack frame"),
        total(r"(\d+) bytes spill"),
    )


def _launch_bound(cubin, kernel):
    """The threads of `__launch_bounds__`, from the kernel's section of the ELF file."""

    def number(at, size):
        return int.from_bytes(cubin[at : at + size], "little")

    headers = [number(0x28, 8) + 64 * section for section in range(number(0x3C, 2))]
    names = number(headers[number(0x3E, 2)] + 24, 8)
    for header in headers:
        if cubin.startswith(f".nv.info.{kernel}\0".encode(), names + number(header, 4)):
            start = number(header + 24, 8)
            found = cubin.find(b"\x04\x05\x0c\x00", start, start + number(header + 32, 8))
            return number(found + 4, 4) if found >= 0 else None
    return None


def main():
    from rich.console import Console
    from rich.table import Table

    columns = ("file", "macros", *Resources._fields, "occupancy")
    table = Table(*(column.replace("_", " ") for column in columns), title="sm_90")
    for file, macros in variants():
        for resources in compile_variant(file, macros):
            table.add_row(file, macros, *map(str, resources), f"{resources.occupancy:.0%}")
    Console(width=160).print(table)


if __name__ == "__main__":
    main()
