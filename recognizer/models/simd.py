"""The operations of ``lanes`` as LLVM vector instructions. Only ``jit`` imports this.

LLVM's own vectoriser leaves loops as short as a word's states scalar, and calls the C library for
each exp and log. Explicit vectors run on any CPU: LLVM splits them to fit its registers.
"""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from recognizer.models import lanes
from recognizer.models.lanes import EXP_FLOOR, WIDTH

INT32 = ir.IntType(32)
DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
FUSE = ("contract",)  # Allows fused multiply-adds, and nothing that would break infinities.
LN2_HIGH, LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest integer in the low bits.
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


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

    def typer(*given: Any) -> Any:
        return result if len(given) == len(kinds) and all(map(isinstance, given, kinds)) else None

    vars(typer)["pysig"] = inspect.signature(function)  # Or numba would pack one tuple.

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


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=FUSE), c, flags=FUSE)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """Estrin's scheme: a frame waits for the last one, so depth matters more than count."""
    terms = [_all(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        odd = terms[-1:] if len(terms) % 2 else []
        terms = [_multiply_add(builder, high, x, low) for low, high in pairs] + odd
        x = builder.fmul(x, x)
    return terms[0]


def _arithmetic(function: Any, instruction: str) -> None:
    _define(function, VECTOR, VectorType, VectorType)(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FUSE)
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


@_define(lanes.exp, VECTOR, VectorType)
def _exp(builder: Any, given: Any) -> Any:
    """exp(x) = 2^n exp(r), where n is the integer nearest x / ln 2, so that |r| < 0.35."""
    x = _maximum(builder, given, _all(EXP_FLOOR))
    rounded = _multiply_add(builder, x, _all(1 / math.log(2)), _all(ROUNDER))
    n = builder.fsub(rounded, _all(ROUNDER))
    r = _multiply_add(builder, n, _all(-LN2_LOW), _multiply_add(builder, n, _all(-LN2_HIGH), x))
    series = _polynomial(builder, r, [1 / math.factorial(k) for k in range(12)])
    exponent = builder.shl(builder.bitcast(rounded, INTEGERS), _all(52, INTEGERS))
    out = builder.bitcast(builder.add(builder.bitcast(series, INTEGERS), exponent), DOUBLES)
    return _where_greater(builder, given, _all(EXP_FLOOR), out, _all(0.0))


@_define(lanes.log, VECTOR, VectorType)
def _log(builder: Any, x: Any) -> Any:
    """log(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)), with m between 0.71 and 1.41."""
    bits, shift = builder.bitcast(x, INTEGERS), _all(52, INTEGERS)
    n = builder.ashr(builder.sub(bits, _all(ROOT_HALF_BITS, INTEGERS)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), DOUBLES)
    s = builder.fdiv(builder.fsub(m, _all(1.0)), builder.fadd(m, _all(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / k for k in range(1, 18, 2)])
    whole = builder.sitofp(builder.trunc(n, ir.VectorType(INT32, WIDTH)), DOUBLES)
    out = _multiply_add(builder, s, series, builder.fmul(whole, _all(math.log(2))))
    return _where_greater(builder, x, _all(0.0), out, _all(-math.inf))
