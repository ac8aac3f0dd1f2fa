"""Vectors as values in Numba kernels. Every LLVM intrinsic of the project is here.

A vector may be any number of lanes wide: LLVM spreads it over as many registers as it needs, on any CPU, so
there is one portable path. Only `dot` and the best width depend on the CPU, and `lanes` gives that.

    total = fma(load(a, i, LANES), splat(x, LANES), total)

Positions count elements from the start of a C-ordered array, and are not checked. `lanes` must be a constant.
Float vectors have + - * / and abs. Integer ones have + - * abs & | << and a logical >>.
Comparing two with <, <=, > or >= gives a mask, for `where` and `bits`.
"""

import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_jitable, register_model
from numpy.typing import DTypeLike

CPU_NAME: str = numba.config.CPU_NAME or llvm.get_host_cpu_name()
_chosen = numba.config.CPU_FEATURES
_FEATURES = (codegen.get_host_cpu_features() if _chosen is None else _chosen).split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 32 if "+avx512f" in _FEATURES or llvm.get_process_triple().startswith(("aarch64", "arm64")) else 16


_DOT_BITS = 512 if "+avx512bw" in _FEATURES else 256 if "+avx2" in _FEATURES else 0
_BYTE_DOT = {512: "+avx512vnni", 256: "+avxvnni"}.get(_DOT_BITS) in _FEATURES
# What `dot` finds in an integer word. Its first operand's are unsigned if they are bytes, and so stored with an offset.
DOT_TYPE, DOT_OFFSET = (np.dtype(np.int8), 128) if _BYTE_DOT else (np.dtype(np.int16), 0)


def lanes(dtype: DTypeLike) -> int:
    """How many values of this type fill one register."""
    return REGISTER_BYTES // np.dtype(dtype).itemsize


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"vector({element}, {width})")


def _model(manager: Any, vector: _Vector) -> Any:
    element = manager.lookup(vector.element).get_value_type()
    return models.PrimitiveModel(manager, vector, ir.VectorType(element, vector.width))


register_model(_Vector)(_model)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


def _alike(first: Any, *others: Any) -> bool:
    return isinstance(first, _Vector) and all(other == first for other in others)


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _call(builder: Any, name: str, *operands: Any) -> Any:
    """An LLVM intrinsic that takes and returns one type of vector."""
    kind = operands[0].type
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(operands)), full_name)
    return builder.call(function, operands)


def _assemble(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
    return vector


@_intrinsic
def splat(typing: Any, value: Any, width: Any) -> Any:
    """One value in every lane."""
    if not isinstance(width, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = ir.VectorType(ir.IntType(32), width.literal_value)(None)
        single = _assemble(builder, [args[0]])
        return builder.shuffle_vector(single, single, first)

    return _Vector(types.unliteral(value), width.literal_value)(value, width), build


@_intrinsic
def load(typing: Any, array: Any, position: Any, width: Any) -> Any:
    """Consecutive elements, aligned or not."""
    if not (_is_flat(array) and isinstance(width, types.IntegerLiteral)):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        address = builder.bitcast(_address(context, builder, array, *args[:2]), kind.as_pointer())
        return builder.load(address, align=1, typ=kind)

    return _Vector(array.dtype, width.literal_value)(array, types.intp, width), build


@_intrinsic
def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    if not (_is_flat(array) and array.mutable and _alike(vector) and vector.element == array.dtype):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *args[:2]), args[2].type.as_pointer())
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, vector), build


@_intrinsic
def gather(typing: Any, array: Any, base: Any, indices: Any, position: Any, width: Any) -> Any:
    """`array[base + indices[position + lane]]`, by scalar loads: most CPUs' own gather is no faster."""
    if not (_is_flat(array) and _is_flat(indices) and isinstance(width, types.IntegerLiteral)):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _address(context, builder, array, *args[:2])
        places = _address(context, builder, indices, *args[2:4])
        scalars, size, whole = [], indices.dtype.bitwidth, ir.IntType(64)
        for lane in range(width.literal_value):
            if not (shift := lane * size % 64):  # several indices to a load, since loads are what limits it
                address = builder.bitcast(builder.gep(places, [whole(lane)]), whole.as_pointer())
                several = builder.load(address, align=1, typ=whole)
            index = builder.trunc(builder.lshr(several, whole(shift)), ir.IntType(size))
            offset = context.cast(builder, index, indices.dtype, types.intp)
            scalars.append(builder.load(builder.gep(values, [offset])))
        return _assemble(builder, scalars)

    return _Vector(array.dtype, width.literal_value)(array, types.intp, indices, types.intp, width), build


@_intrinsic
def pair_lanes(typing: Any, array: Any) -> Any:
    """How many of an array's elements fill two registers, as a constant. One kernel then serves any type."""
    width = 2 * lanes(str(array.dtype))
    return types.IntegerLiteral(width)(array), lambda context, *_: context.get_constant(types.intp, width)


@_intrinsic
def convert(typing: Any, vector: Any, kind: Any) -> Any:
    """Each lane as a float of the type `kind`, from a float or an integer."""
    if not (_alike(vector) and isinstance(kind, types.NumberClass)):
        return None
    old, new = vector.element, kind.instance_type

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(old, types.Integer):
            emit = builder.sitofp if old.signed else builder.uitofp
        else:
            emit = builder.fpext if old.bitwidth < new.bitwidth else builder.fptrunc
        return args[0] if old == new else emit(args[0], context.get_value_type(signature.return_type))

    return _Vector(new, vector.width)(vector, kind), build


@_intrinsic
def transpose(typing: Any, array: Any, starts: Any, first: Any, skip: Any, out: Any, position: Any, step: Any) -> Any:
    """`out[position + j * step + k] = array[starts[first + k] + skip + j]`, for j and k up to a register's lanes."""
    if not (_is_flat(array) and _is_flat(starts) and _is_flat(out) and array.dtype == out.dtype):
        return None
    size = lanes(str(array.dtype))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), size)
        source, rows = _address(context, builder, array, args[0], args[3]), []
        for k in range(size):
            start = builder.load(_address(context, builder, starts, args[1], builder.add(args[2], args[2].type(k))))
            address = builder.gep(source, [context.cast(builder, start, starts.dtype, types.intp)])
            rows.append(builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind))
        for half in (1 << bit for bit in range(size.bit_length() - 1)):  # swap the corners of blocks of each size
            for k in (k for k in range(size) if not k & half):
                low = [size + lane - half if lane & half else lane for lane in range(size)]
                masks = (ir.VectorType(ir.IntType(32), size)([lane + shift for lane in low]) for shift in (0, half))
                rows[k], rows[k + half] = [builder.shuffle_vector(rows[k], rows[k + half], mask) for mask in masks]
        for j, row in enumerate(rows):
            place = builder.add(args[5], builder.mul(args[6], args[6].type(j)))
            builder.store(row, builder.bitcast(_address(context, builder, out, args[4], place), kind.as_pointer()), 1)

    return types.void(array, starts, types.intp, types.intp, out, types.intp, types.intp), build


def _lanewise(arity: int, emit: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic over vectors of one type. `emit` takes the IR builder and the operands."""

    def define(*operands: Any) -> Any:
        if not _alike(*operands):
            return None
        return operands[0](*operands), lambda context, builder, signature, args: emit(builder, *args)

    shapes: dict[int, Callable[..., Any]] = {
        1: lambda typing, a: define(a),
        2: lambda typing, a, b: define(a, b),
        3: lambda typing, a, b, c: define(a, b, c),
    }
    return _intrinsic(shapes[arity])


# a * b + c, fused where the CPU can.
fma = _lanewise(3, lambda builder, *operands: _call(builder, "fmuladd", *operands))
sqrt = _lanewise(1, lambda builder, a: _call(builder, "sqrt", a))
# One instruction each, and so not meant for NaN.
minimum = _lanewise(2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _lanewise(2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_absolute = _lanewise(
    1,
    lambda builder, a: (
        _call(builder, "fabs", a)
        if _is_float(a)
        else builder.select(builder.icmp_signed("<", a, a.type(None)), builder.neg(a), a)
    ),
)
overload(abs)(lambda a: (lambda a: _absolute(a)) if _alike(a) else None)


def _operator(symbol: Callable[..., Any], function: Callable[..., Any]) -> None:
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if _alike(a, b) else None)


def _is_float(value: Any) -> bool:
    return not isinstance(value.type.element, ir.IntType)


def _dot(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    if _is_float(a):
        return _call(builder, "fmuladd", a, b, sums)
    if not _DOT_BITS:
        half = a.type([16] * a.type.count)
        low = builder.mul(*(builder.ashr(builder.shl(each, half), half) for each in (a, b)))
        return builder.add(sums, builder.add(low, builder.mul(builder.ashr(a, half), builder.ashr(b, half))))

    def pick(first: Any, second: Any, start: int, count: int) -> Any:
        return builder.shuffle_vector(
            first, second, ir.VectorType(ir.IntType(32), count)([*range(start, start + count)])
        )

    def call(name: str, *operands: Any) -> Any:
        kind = ir.FunctionType(ir.VectorType(ir.IntType(32), size), [each.type for each in operands])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), operands)

    size, pieces = _DOT_BITS // 32, []
    for start in range(0, a.type.count, size):
        before, *operands = (pick(each, each, start, size) for each in (sums, a, b))
        if _BYTE_DOT:
            pieces.append(call(f"avx512.vpdpbusd.{_DOT_BITS}", before, *operands))
        else:
            halves = (builder.bitcast(each, ir.VectorType(ir.IntType(16), 2 * size)) for each in operands)
            pieces.append(builder.add(before, call("avx512.pmaddw.d.512" if size == 16 else "avx2.pmadd.wd", *halves)))
    while len(pieces) > 1:
        pieces = [pick(*pair, 0, 2 * pair[0].type.count) for pair in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


# As `fma` for floats. An int32 lane holds several DOT_TYPE, whose products are all added. It takes whole registers.
dot = _lanewise(3, _dot)


def _arithmetic(name: str) -> Callable[..., Any]:
    return _lanewise(2, lambda builder, a, b: getattr(builder, "f" * _is_float(a) + name)(a, b))


def _comparison(sign: str) -> Callable[..., Any]:
    def define(typing: Any, a: Any, b: Any) -> Any:
        if not _alike(a, b):
            return None
        integer = isinstance(a.element, types.Integer)
        emit = ("icmp_signed" if a.element.signed else "icmp_unsigned") if integer else "fcmp_ordered"
        return _Vector(types.boolean, a.width)(a, b), lambda _, builder, __, args: getattr(builder, emit)(sign, *args)

    return _intrinsic(define)


_OPERATORS = {name: _arithmetic(name) for name in ("add", "sub", "mul")} | {
    name: _lanewise(2, getattr(ir.IRBuilder, emit))
    for name, emit in {"truediv": "fdiv", "and": "and_", "or": "or_", "lshift": "shl", "rshift": "lshr"}.items()
}
for _name, _function in _OPERATORS.items():
    _operator(getattr(operator, f"__{_name}__"), _function)
    _operator(getattr(operator, f"__i{_name}__"), _function)
for _symbol, _sign in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")):
    _operator(_symbol, _comparison(_sign))


@_intrinsic
def reinterpret(typing: Any, vector: Any, kind: Any) -> Any:
    """The same bits as lanes of the type `kind`."""
    if not (_alike(vector) and isinstance(kind, types.NumberClass)):
        return None
    result = _Vector(kind.instance_type, vector.width * vector.element.bitwidth // kind.instance_type.bitwidth)
    return result(vector, kind), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(result)
    )


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, by halves."""
    if not _alike(vector):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, half = args[0], vector.width // 2
        while half:
            masks = (ir.VectorType(ir.IntType(32), half)(list(range(first, first + half))) for first in (0, half))
            value, half = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks)), half // 2
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.element(vector), build


@_intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    if not (_alike(yes, no) and mask == _Vector(types.boolean, yes.width)):
        return None
    return yes(mask, yes, no), lambda context, builder, signature, args: builder.select(*args)


@_intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an integer, with lane 0 in the lowest bit."""
    if not (_alike(mask) and mask.element == types.boolean and mask.width <= 64):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), build


@_intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """The position of the lowest set bit. `value &= value - 1` then clears it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@_intrinsic
def odd(typing: Any, vector: Any) -> Any:
    """A mask of the integer lanes whose lowest bit is set."""
    if not (_alike(vector) and isinstance(vector.element, types.Integer)):
        return None
    mask = ir.VectorType(ir.IntType(1), vector.width)
    return _Vector(types.boolean, vector.width)(vector), lambda context, builder, signature, args: builder.trunc(
        args[0], mask
    )


@_intrinsic
def word(typing: Any, array: Any, position: Any) -> Any:
    """Eight bytes as one integer, aligned or not, with the first in its lowest bits on any CPU that Numba runs on."""
    if not (_is_flat(array) and array.dtype == types.uint8):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *args), ir.IntType(64).as_pointer())
        return builder.load(address, align=1, typ=ir.IntType(64))

    return types.int64(array, types.intp), build


@_intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start loading an element's cache line. The position may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, flag = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, into every level, as data

    return types.void(array, types.intp), build


@_intrinsic
def count_bits(typing: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


def _aligned(size: int, dtype: DTypeLike) -> Any:
    spare = np.empty(size + 64, dtype)
    skip = -np.intp(spare.ctypes.data) % 64 // spare.itemsize
    return spare[skip : skip + size]


# An empty flat array that starts on a cache line, so that no vector load straddles two. Kernels can call it too.
aligned_empty: Callable[[int, DTypeLike], Any] = register_jitable(_aligned)
