"""A program as machine code for this processor, by LLVM. Running one needs no torch."""

import ctypes
from collections.abc import Callable

import numpy as np
from llvmlite import binding

from humanik_ros.compiling.cpu_loops import OVERRUN, loops
from humanik_ros.compiling.kernel import Kernel
from humanik_ros.compiling.program import SCRATCH, Block, Operand, Program
from humanik_ros.geometry.arrays import Floats

_FUNCTIONS = {
    **{name: (f"llvm.{name}.f64", 1) for name in ("sqrt", "sin", "cos", "fabs", "floor")},
    **{name: (name, 1) for name in ("exp", "log", "tanh")},
    **{name: (name, 2) for name in ("atan2", "pow")},
}
_CHOICE = "{v}.c = fcmp %s\n{v} = select i1 {v}.c, double %s, double %s"
_LINES = {
    **{n: f"{{v}} = f{n} contract double {{0}}, {{1}}" for n in ("add", "sub", "mul", "div")},
    **{
        name: f"{{v}} = call double @{symbol}({', '.join(f'double {{{i}}}' for i in range(count))})"
        for name, (symbol, count) in _FUNCTIONS.items()
    },
    "copy": "{v} = bitcast double {0} to double",
    "neg": "{v} = fneg double {0}",
    "min": _CHOICE % ("olt double {0}, {1}", "{0}", "{1}"),
    "max": _CHOICE % ("ogt double {0}, {1}", "{0}", "{1}"),
    "lt": _CHOICE % ("olt double {0}, {1}", "1.0", "0.0"),
    "ne": _CHOICE % ("une double {0}, {1}", "1.0", "0.0"),
    "select": _CHOICE % ("une double {0}, 0.0", "{1}", "{2}"),
}


class CpuKernel(Kernel):
    """A `Kernel` on numpy arrays. It holds no state, and lets other threads run.

    `weights` is the file that the program's constants come from, if there is one.
    """

    def __init__(self, name: str, traced: Callable[[], Program], weights: bytes = b"") -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        cpu, features = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
        target = binding.Target.from_default_triple()
        self._machine = target.create_target_machine(cpu, features, opt=1, jit=True)
        self._reads_half = not {"+f16c", "+neon"}.isdisjoint(features.split(","))
        variant = f"{cpu}{features}{binding.llvm_version_info}".encode() + weights
        super().__init__(name, traced, variant)

    def _load(self) -> None:
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), self._machine)
        self._engine.add_object_file(binding.ObjectFileRef.from_data(self._code))
        self._engine.finalize_object()
        types = [ctypes.c_int64] * 2 + [ctypes.c_void_p] * len(self.signature.buffers())
        self._function = ctypes.CFUNCTYPE(None, *types)(self._engine.get_function_address("run"))

    def _compile(self, program: Program) -> bytes:
        return self._machine.emit_object(binding.parse_assembly(_module(program, self._reads_half)))

    def _empty(self, shape: tuple[int, ...]) -> Floats:
        return np.empty(shape)

    def _run(self, buffers: list[Floats], frames: int, streams: int) -> None:
        buffers = [np.ascontiguousarray(buffer, float) for buffer in buffers]
        self._function(frames * streams, streams, *[buffer.ctypes.data for buffer in buffers])


def _module(program: Program, reads_half: bool) -> str:
    definitions, calls = loops(program.steps, _LINES, reads_half)
    rows = program.signature.buffers()
    parameters = "".join(f", ptr %all{buffer}" for buffer, _, _ in rows)
    lines = [
        *(f"declare double @{s}({', '.join(['double'] * n)})" for s, n in _FUNCTIONS.values()),
        *definitions,
        f"define void @run(i64 %count, i64 %streams{parameters}) {{",
        f"entry:\n%b{SCRATCH} = alloca double, i32 {program.scratch + OVERRUN}\nbr label %frame",
        "frame:\n%row = phi i64 [0, %entry], [%next, %end]\n%stream = urem i64 %row, %streams",
        *(f"%b{b} = getelementptr [{n} x double], ptr %all{b}, i64 %{at}" for b, at, n in rows),
        *calls,
    ]
    for index, block in enumerate(program.blocks):
        body = _block(block, f"%v{index}.")
        if block.repeats:
            test = f"%unmet = load double, ptr %b{SCRATCH}\n%again = fcmp ogt double %unmet, 0.0"
            branch = "br i1 %again, label %round, label %done"
            body = ["br label %test\ntest:", test, branch, "round:", *body, "br label %test\ndone:"]
        lines += body
    lines.append("br label %end\nend:\n%next = add i64 %row, 1\n%more = icmp ult i64 %next, %count")
    return "\n".join([*lines, "br i1 %more, label %frame, label %exit\nexit:\nret void\n}"])


def _block(block: Block, prefix: str) -> list[str]:
    def text(operand: Operand) -> str:
        is_line = isinstance(operand, int)
        return f"{prefix}{operand}" if is_line else f"0x{np.float64(operand).view('u8'):016X}"

    place = "{v}.p = getelementptr double, ptr %b{0}, i64 {1}\n"
    load, store = place + "{v} = load double, ptr {v}.p", place + "store double {2}, ptr {v}.p"
    lines = [
        load.format(*operands, v=text(line))
        if name == "load"
        else _LINES[name].format(*map(text, operands), v=text(line))
        for line, (name, *operands) in enumerate(block.lines)
    ]
    for index, (buffer, offset, value) in enumerate(block.stores):
        lines.append(store.format(buffer, offset, text(value), v=f"{prefix}s{index}"))
    return lines
