"""The operations of ``lanes`` as LLVM vector instructions. Only ``jit`` imports this.

LLVM's own vectoriser leaves loops as short as a word's states scalar, and calls the C library for
each exp and log. Explicit vectors run on any CPU: LLVM splits them to fit its registers.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from recognizer.models._engine import lanes
from recognizer.models._engine.lanes import FRACTION_BITS, ROOT_HALF_BITS, ROUNDER, WIDTH

INT32 = ir.IntType(32)
DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


VECTOR = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, DOUBLES)


def _define(function: Any, result: Any, *kinds: type) -> Callable[[Any], Any]:
    """Register ``emit(builder, *values)`` as ``function``. An array arrives as its data pointer."""

    @functools.wraps(function)  # Without its signature, the arguments would arrive as one tuple.
    def typer(*given: Any) -> Any:
        return (
            result
            if len(given) == len(kinds) and all(map(isinstance, given, kinds, strict=True))
            else None
        )

    def register(emit: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = []
            for kind, value in zip(signature.args, arguments, strict=True):
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                elif function is lanes.splat:
                    value = context.cast(builder, value, kind, types.float64)
                values.append(value)
            out = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else out

        type_callable(function)(lambda context: typer)
        lower_builtin(function, *kinds)(lower)
        return emit

    return register


def _all(value: float, kind: Any = DOUBLES) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INT32, WIDTH), order))


def _address(builder: Any, data: Any, at: Any) -> Any:
    kind = ir.VectorType(data.type.pointee, WIDTH)
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


def _widen(builder: Any, vector: Any) -> Any:
    return vector if vector.type == DOUBLES else builder.fpext(vector, DOUBLES)


def _arithmetic(function: Any, instruction: str) -> None:
    _define(function, VECTOR, VectorType, VectorType)(
        lambda builder, a, b: getattr(builder, instruction)(a, b)
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


@_define(lanes.load, VECTOR, types.Array, types.Integer, types.Integer)
def _load(builder: Any, data: Any, at: Any, width: Any) -> Any:
    return _widen(builder, builder.load(_address(builder, data, at), align=1))


@_define(lanes.store, types.none, types.Array, types.Integer, types.Integer, VectorType)
def _store(builder: Any, data: Any, at: Any, width: Any, vector: Any) -> None:
    kind = ir.VectorType(data.type.pointee, WIDTH)
    if kind != DOUBLES:
        narrow = builder.fptosi if isinstance(kind.element, ir.IntType) else builder.fptrunc
        vector = narrow(vector, kind)
    builder.store(vector, _address(builder, data, at), align=1)


@_define(lanes.gather, VECTOR, *[types.Array, types.Integer] * 2, types.Integer)
def _gather(builder: Any, data: Any, base: Any, indices: Any, at: Any, width: Any) -> Any:
    data, indices = builder.gep(data, [base]), builder.gep(indices, [at])
    vector = ir.Constant(ir.VectorType(data.type.pointee, WIDTH), ir.Undefined)
    for lane in map(INT32, range(WIDTH)):
        index = builder.load(builder.gep(indices, [lane]))
        vector = builder.insert_element(vector, builder.load(builder.gep(data, [index])), lane)
    return _widen(builder, vector)


@_define(lanes.splat, VECTOR, types.Number)
def _splat(builder: Any, value: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_all(0.0), value, INT32(0)), [0] * WIDTH)


@_define(lanes.where_greater, VECTOR, *[VectorType] * 4)
def _where_greater(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


@_define(lanes.maximum, VECTOR, VectorType, VectorType)
def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _where_greater(builder, a, b, a, b)


@_define(lanes.minimum, VECTOR, VectorType, VectorType)
def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return _where_greater(builder, b, a, a, b)


@_define(lanes.at_least, VECTOR, VectorType, types.Float)
def _at_least(builder: Any, vector: Any, low: Any) -> Any:
    return _maximum(builder, vector, _splat(builder, low))


@_define(lanes.bounded, VECTOR, VectorType, types.Float, types.Float)
def _bounded(builder: Any, vector: Any, low: Any, high: Any) -> Any:
    return _minimum(builder, _at_least(builder, vector, low), _splat(builder, high))


@_define(lanes.nearest, VECTOR, VectorType)
def _nearest(builder: Any, vector: Any) -> Any:
    name = f"llvm.rint.v{WIDTH}f64"
    function = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(DOUBLES, [DOUBLES]))
    return builder.call(function, [vector])


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    step = WIDTH
    while step := step // 2:
        vector = combine(vector, _shuffle(builder, vector, [i ^ step for i in range(WIDTH)]))
    return builder.extract_element(vector, INT32(0))


@_define(lanes.lane_sum, types.float64, VectorType)
def _lane_sum(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, builder.fadd)


@_define(lanes.lane_max, types.float64, VectorType)
def _lane_max(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, lambda a, b: _maximum(builder, a, b))


@_define(lanes.multiply_add, VECTOR, *[VectorType] * 3)
def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    fuse = ("contract",)  # Allows one rounding for both, and nothing that would break infinities.
    return builder.fadd(builder.fmul(a, b, flags=fuse), c, flags=fuse)


def _shifted(builder: Any, integers: Any) -> Any:
    return builder.shl(integers, _all(FRACTION_BITS, INTEGERS))


def _power(builder: Any, vector: Any) -> Any:
    bits = builder.sub(builder.bitcast(vector, INTEGERS), _all(ROOT_HALF_BITS, INTEGERS))
    return builder.ashr(bits, _all(FRACTION_BITS, INTEGERS))


@_define(lanes.times_two_to, VECTOR, VectorType, VectorType)
def _times_two_to(builder: Any, vector: Any, n: Any) -> Any:
    step = _shifted(builder, builder.bitcast(builder.fadd(n, _all(ROUNDER)), INTEGERS))
    return builder.bitcast(builder.add(builder.bitcast(vector, INTEGERS), step), DOUBLES)


@_define(lanes.exponent, VECTOR, VectorType)
def _exponent(builder: Any, vector: Any) -> Any:
    narrow = builder.trunc(_power(builder, vector), ir.VectorType(INT32, WIDTH))
    return builder.sitofp(narrow, DOUBLES)  # Before AVX-512, only 32 bits convert as a vector.


@_define(lanes.mantissa, VECTOR, VectorType)
def _mantissa(builder: Any, vector: Any) -> Any:
    step = _shifted(builder, _power(builder, vector))
    return builder.bitcast(builder.sub(builder.bitcast(vector, INTEGERS), step), DOUBLES)
