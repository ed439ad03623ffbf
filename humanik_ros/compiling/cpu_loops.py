"""A program's steps in LLVM IR: a small loop for each operation, and a call for each step.

Between two frames the network is evicted from the processor's caches, so memory bandwidth sets a
step's time. The code is therefore short, and the weights stay in half precision.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from humanik_ros.compiling.program import Span, Step
from humanik_ros.geometry.arrays import Floats

_TILE = 64
"""Columns of a matrix that are summed at once, in vector registers."""
_ELEMENTWISE = """\
define void @each.{name}(i64 %count{parameters}) noinline {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  {body}
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}"""
_DENSE = """\
define void @dense.{kind}(ptr %product, i64 %tiles, ptr %row, i64 %count, ptr %matrix) noinline {{
entry:
  br label %term
term:
  %at = phi i64 [0, %entry], [%next.at, %term], [%next.at, %store]
  %i = phi i64 [0, %entry], [%next.i, %term], [0, %store]
  %tile = phi i64 [0, %entry], [%tile, %term], [%next.tile, %store]
  %sum = phi {floats} [zeroinitializer, %entry], [%next.sum, %term], [zeroinitializer, %store]
  %x.p = getelementptr double, ptr %row, i64 %i
  %x.double = load double, ptr %x.p
  %x = fptrunc double %x.double to float
  %x.first = insertelement {floats} poison, float %x, i64 0
  %xs = shufflevector {floats} %x.first, {floats} poison, <{tile} x i32> zeroinitializer
  %stored.p = getelementptr <{tile} x {kind}>, ptr %matrix, i64 %at
  %stored = load <{tile} x {kind}>, ptr %stored.p, align 64
  %weights = {widen} <{tile} x {kind}> %stored to {floats}
  %terms = fmul contract {floats} %xs, %weights
  %next.sum = fadd contract {floats} %sum, %terms
  %next.at = add i64 %at, 1
  %next.i = add i64 %i, 1
  %more.terms = icmp ult i64 %next.i, %count
  br i1 %more.terms, label %term, label %store
store:
  %result = fpext {floats} %next.sum to <{tile} x double>
  %result.p = getelementptr <{tile} x double>, ptr %product, i64 %tile
  store <{tile} x double> %result, ptr %result.p, align 8
  %next.tile = add i64 %tile, 1
  %more.tiles = icmp ult i64 %next.tile, %tiles
  br i1 %more.tiles, label %term, label %exit
exit:
  ret void
}}"""
OVERRUN = _TILE
"""Numbers that a step may write past the end of its result, where only later results lie."""


def loops(
    steps: Sequence[Step], operations: Mapping[str, str], reads_half: bool
) -> tuple[list[str], list[str]]:
    """The functions and constants that `steps` need, and the lines that run them.

    `operations` are the lines for single numbers. With `reads_half`, the processor has an
    instruction that widens half precision.
    """
    functions: dict[str, str] = {}
    constants: list[str] = []
    calls: list[str] = []

    def pointer(operand: Span | Floats) -> str:
        if isinstance(operand, Span):
            name = f"%span{len(calls)}"
            calls.append(
                f"{name} = getelementptr double, ptr %b{operand.buffer}, i64 {operand.start}"
            )
            return f"ptr {name}"
        name, text = f"@constant{len(constants)}", "\\" + operand.tobytes().hex("\\")
        constants.append(f'{name} = private constant [{operand.nbytes} x i8] c"{text}", align 64')
        return f"ptr {name}"

    for name, result, operands in steps:
        if name == "dense":
            row, matrix = operands
            assert isinstance(matrix, np.ndarray)
            tiles = _tiles(matrix, reads_half)
            kind, widen = ("half", "fpext") if tiles.itemsize == 2 else ("float", "bitcast")
            functions[kind] = _DENSE.format(
                kind=kind, widen=widen, tile=_TILE, floats=f"<{_TILE} x float>"
            )
            given = f"{pointer(result)}, i64 {len(tiles)}, {pointer(row)}, i64 {row.size}"
            calls.append(f"call void @dense.{kind}({given}, {pointer(tiles)})")
        else:
            functions[name] = _elementwise(name, operations[name], len(operands))
            vectors = result, *operands
            given = "".join(f", {pointer(x)}, i64 {int(x.size > 1)}" for x in vectors)
            calls.append(f"call void @each.{name}(i64 {max(x.size for x in vectors)}{given})")
    return [*functions.values(), *constants], calls


def _tiles(matrix: Floats, reads_half: bool) -> Floats:
    """(tiles, rows, `_TILE`), in half precision if that changes nothing."""
    is_half = reads_half and (matrix.astype(np.float16) == matrix).all()
    padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % _TILE)])
    return padded.reshape(len(matrix), -1, _TILE).swapaxes(0, 1).astype("f2" if is_half else "f4")


def _elementwise(name: str, operation: str, operands: int) -> str:
    """A loop whose result, and then each operand, is a pointer and a stride."""
    vectors = range(1 + operands)
    body = [f"%at{k} = mul i64 %i, %stride{k}" for k in vectors]
    body += [f"%p{k} = getelementptr double, ptr %all{k}, i64 %at{k}" for k in vectors]
    body += [f"%x{k} = load double, ptr %p{k}" for k in vectors[1:]]
    body += [operation.format(*(f"%x{k}" for k in vectors[1:]), v="%y"), "store double %y, ptr %p0"]
    parameters = "".join(f", ptr %all{k}, i64 %stride{k}" for k in vectors)
    return _ELEMENTWISE.format(name=name, parameters=parameters, body="\n".join(body))
