"""The inner loop of the search on a CPU: byte products of ROWS points with COLUMNS others.

It is written in LLVM's vector operations, since the compiler does not find the instructions for
products of bytes by itself. They do two to four times the work of those for floats. The integers
are exact, so every processor gets the same result.

numba's cache does not see this file: delete this folder's __pycache__ after a change.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

ROWS, COLUMNS = 8, 32
# A code runs from -90 to 90. The instructions want one side unsigned, and AVX2 adds two products
# in 16 bits: 2 * 180 * 90 just fits.
LEVELS = 90

# The 32-bit words of a point's record.
OFFSET = 0  # -LEVELS times the sum of its code, which cancels the shift of the unsigned side
SCALE, BIAS = 1, 2  # floats
CODE = 3  # from here on, four bytes to a word

intrinsic: Any = extending.intrinsic  # callers leave out the typing context
I16, I32, I64, F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _add_vnni(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return _call(builder, name, sums.type, sums, unsigned, signed)


def _add_avx2(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    octets, shorts = ir.VectorType(ir.IntType(8), 32), ir.VectorType(I16, 16)
    operands = (builder.bitcast(words, octets) for words in (unsigned, signed))
    pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *operands)
    return builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts(1)))


def _add_portably(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    words, shorts = sums.type, ir.VectorType(I16, 2 * sums.type.count)
    left, right, eight = (
        builder.bitcast(unsigned, shorts),
        builder.bitcast(signed, shorts),
        shorts(8),
    )
    low = builder.mul(
        builder.and_(left, shorts(255)), builder.ashr(builder.shl(right, eight), eight)
    )
    high = builder.mul(builder.lshr(left, eight), builder.ashr(right, eight))
    pairs = builder.bitcast(builder.add(low, high), words)
    sums = builder.add(sums, builder.ashr(builder.shl(pairs, words(16)), words(16)))
    return builder.add(sums, builder.ashr(pairs, words(16)))


class Instructions(NamedTuple):
    add_products: Callable[..., Any]  # to each lane's sum, the products of its four bytes
    lanes: int
    rows: int  # at once, so that their sums stay in registers


BY_FEATURE = {
    "+avx512vnni": Instructions(_add_vnni, 16, 8),
    "+avxvnni": Instructions(_add_vnni, 8, 2),
    "+avx2": Instructions(_add_avx2, 8, 2),
}
PORTABLE = Instructions(_add_portably, 4, 2)


@intrinsic
def screen_tile(  # type: ignore[no-untyped-def]  # numba reads the signature
    typing_context, records, rows, row_radii, panel, column_radii, bounds, masks
):
    """Sets bit j of `masks[i]` if point `rows[i]` and the panel's j-th may be within either radius.

    Writes the lower `bounds` of their distances too. All arrays are contiguous, and
    `rows` and `masks` are int64.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        features = context.codegen().magic_tuple()[2].split(",")
        chosen = next((BY_FEATURE[name] for name in BY_FEATURE if name in features), PORTABLE)
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        words = builder.extract_value(arrays[0].shape, 1)
        with cgutils.for_range_slice(builder, I64(0), I64(ROWS), I64(chosen.rows)) as (first, _):
            _screen_rows(builder, chosen, first, words, *(array.data for array in arrays))

    return types.void(records, rows, row_radii, panel, column_radii, bounds, masks), generate


def _screen_rows(builder: Any, chosen: Instructions, first: Any, words: Any, *data: Any) -> None:
    records, rows, row_radii, panel, column_radii, bounds, masks = data
    lanes, starts = chosen.lanes, range(0, COLUMNS, chosen.lanes)

    def locate(pointer: Any, index: Any, kind: Any) -> Any:
        return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())

    def load(pointer: Any, index: Any, kind: Any) -> Any:
        return builder.load(locate(pointer, index, kind), align=4)

    def broadcast(pointer: Any, index: Any, element: Any) -> Any:
        vector = ir.VectorType(element, lanes)(None)
        vector = builder.insert_element(vector, load(pointer, index, element), I32(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(I32, lanes)(None))

    def load_columns(pointer: Any, word: Any, element: Any) -> list[Any]:
        line = builder.gep(pointer, [builder.mul(word, I64(COLUMNS))])
        return [load(line, I64(start), ir.VectorType(element, lanes)) for start in starts]

    places = [builder.add(first, I64(row)) for row in range(chosen.rows)]
    owns = [builder.gep(records, [builder.mul(load(rows, place, I64), words)]) for place in places]
    sums = [
        [cgutils.alloca_once_value(builder, broadcast(own, I64(OFFSET), I32)) for _ in starts]
        for own in owns
    ]
    with cgutils.for_range(builder, words, start=I64(CODE)) as loop:
        columns = load_columns(panel, loop.index, I32)
        for own, slots in zip(owns, sums, strict=True):
            word = broadcast(own, loop.index, I32)
            for slot, column in zip(slots, columns, strict=True):
                builder.store(chosen.add_products(builder, builder.load(slot), column, word), slot)

    scales, biases = (load_columns(panel, I64(word), F32) for word in (SCALE, BIAS))
    radii = load_columns(column_radii, I64(0), F32)
    for place, own, slots in zip(places, owns, sums, strict=True):
        scale, bias = (broadcast(own, I64(word), F32) for word in (SCALE, BIAS))
        radius, mask = broadcast(row_radii, place, F32), I64(0)
        for part, slot in enumerate(slots):
            product = builder.sitofp(builder.load(slot), scale.type)
            product = builder.fmul(builder.fmul(product, scale), scales[part])
            bound = builder.fsub(builder.fadd(bias, biases[part]), product)
            cell = builder.add(builder.mul(place, I64(COLUMNS)), I64(starts[part]))
            builder.store(bound, locate(bounds, cell, bound.type), align=4)
            reached = (builder.fcmp_unordered("<=", bound, each) for each in (radius, radii[part]))
            bits = builder.zext(builder.bitcast(builder.or_(*reached), ir.IntType(lanes)), I64)
            mask = builder.or_(mask, builder.shl(bits, I64(starts[part])))
        builder.store(mask, builder.gep(masks, [place]))


@intrinsic
def lowest_bit(typing_context, mask):  # type: ignore[no-untyped-def]
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate
