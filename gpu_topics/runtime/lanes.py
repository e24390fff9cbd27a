"""Several floats as one numba value, which LLVM maps to the processor's vector registers.

The int8 encoder's attention is written on these. So is the count models' E-step, whose short rows a
plain loop would mostly run as its scalar tail. There the gain over plain loops is 1.1 to 1.2 times
at 10 or 20 topics, and at 100 topics 1.35 for LDA and 1.6 for pLSA.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument

LANES = 8
# The widest register of the processor that numba compiles for, and keeps its cache by.
WIDE = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else LANES
_INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes{count}")
        self.count = count


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, target: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(pointer, target.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """Lanes as they are, or a number in every lane."""
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    empty = ir.Constant(context.get_value_type(lanes), None)
    return _shuffle(builder, builder.insert_element(empty, number, _INT(0)), [0] * lanes.count)


def _make_sources(lanes: _Lanes) -> tuple[Any, Any]:
    @intrinsic
    def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
        """The values from `matrix[row, column]` on, of a float32 matrix in C order."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = context.get_value_type(lanes)
            return builder.load(_address(context, builder, signature, arguments, vector), align=4)

        return lanes(matrix, types.intp, types.intp), generate

    @intrinsic
    def spread(typing: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _spread(context, builder, arguments[0], number, lanes)

        return lanes(number), generate

    return load, spread


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """Into a float32 matrix, or into one of bytes, which takes the values' whole parts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = arguments[3]
        if matrix.dtype == types.uint8:
            whole = builder.fptosi(vector, ir.VectorType(_INT, values.count))
            vector = builder.trunc(whole, ir.VectorType(ir.IntType(8), values.count))
        address = _address(context, builder, signature, arguments, vector.type)
        builder.store(vector, address, align=matrix.dtype.bitwidth // 8)

    return types.void(matrix, types.intp, types.intp, values), generate


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Starts to bring the cache line of `matrix[row, column]` in."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def exp2(typing: Any, values: Any) -> Any:
    """2 to these powers, within 6e-5 of its value. Powers past ±120 count as ±120."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, integers = arguments[0].type, ir.VectorType(_INT, values.count)
        add, multiply = _arithmetic("fadd"), _arithmetic("fmul")
        power = _smaller(builder, _larger(builder, arguments[0], floats(-120.0)), floats(120.0))
        # This sum has no bits left for a fraction, so its lowest hold the nearest whole power.
        rounder = floats(1.5 * 2**23)
        whole = builder.fadd(power, rounder)
        rest = builder.fsub(power, builder.fsub(whole, rounder))
        series, *terms = (floats(math.log(2) ** n / math.factorial(n)) for n in range(4, -1, -1))
        for term in terms:
            series = add(builder, multiply(builder, series, rest), term)
        exponent = builder.shl(builder.bitcast(whole, integers), integers(23))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)

    return values(values), generate


def _elementwise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        lanes = next((kind for kind in (left, right) if isinstance(kind, _Lanes)), _Lanes(LANES))

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return combine(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

        return lanes(left, right), generate

    return apply


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(typing: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector, flip = arguments[0], values.count
            while flip := flip // 2:
                partners = _shuffle(builder, vector, [lane ^ flip for lane in range(values.count)])
                vector = combine(builder, vector, partners)
            return builder.extract_element(vector, _INT(0))

        return types.float32(values), generate

    return apply


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    apply = _elementwise(_arithmetic(instruction))

    @overload(operation)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # numba matches the two signatures
        return (lambda a, b: apply(a, b)) if _Lanes in (type(a), type(b)) else None


load, spread = _make_sources(_Lanes(LANES))
load_wide, spread_wide = _make_sources(_Lanes(WIDE))
maximum = _elementwise(_larger)
minimum = _elementwise(_smaller)
total = _reduction(_arithmetic("fadd"))
largest = _reduction(_larger)
smallest = _reduction(_smaller)
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
