"""A torch network on one CPU thread, run by ONNX Runtime. Running one needs no torch."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import onnxruntime

from humanik_ros.compiling import cache
from humanik_ros.compiling.reference import FLOAT32_TOLERANCE, Reference
from humanik_ros.geometry.arrays import Floats


class OnnxNetwork:
    """`build` gives a module and an example of its arguments, on which the export is tested."""

    def __init__(self, name: str, weights: bytes, build: Callable[[], tuple[Any, tuple]]) -> None:
        # For a program that loaded ONNX Runtime before this package could turn telemetry off.
        onnxruntime.disable_telemetry_events()
        path, graph = cache.lookup(name, weights + onnxruntime.__version__.encode())
        if graph is not None:
            self._load(graph)
            return
        module, example = build()
        self._load(graph := _exported(module, example))
        reference = Reference.of(module, example, FLOAT32_TOLERANCE)
        reference.check(name, self(*reference.inputs))
        cache.write(path, graph)

    def _load(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.shapes = {value.name: value.shape for value in self._session.get_inputs()}
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: Floats) -> Sequence[Floats]:
        return self._session.run(self._outputs, dict(zip(self.shapes, inputs, strict=True)))


def _exported(module: Any, example: tuple) -> bytes:
    import torch

    # The exporter reports every optional package and every optimisation that it skips.
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(module.eval(), example, verbose=False)
    assert program is not None
    return program.model_proto.SerializeToString()
