"""The live step on the CPU: the torch model, exported once and run by ONNX Runtime."""

import hashlib
import logging
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from platformdirs import user_cache_path

from humanik_ros.body.engine import PATIENCE
from humanik_ros.files import write_atomically
from humanik_ros.geometry.arrays import Floats

_log = logging.getLogger(__name__)
_PATIENCE = np.array(PATIENCE)[:, None]


class OnnxEngine:
    """An `Engine` on one CPU thread. It holds no state, so trackers can share it."""

    def __init__(self, weights: Path, with_extras: bool) -> None:
        self._step = _Session(_graph(weights, "step_with_extras" if with_extras else "step"))
        self._mend = _Session(_graph(weights, "mend"))
        self._blank = np.zeros(self._step.inputs[-1].shape)

    def step(self, tracking: tuple[Floats, ...], memory: Floats | None) -> tuple[Floats, Floats]:
        """See `Engine.step`."""
        answer, unmet, attempt, after = self._step(
            *tracking, self._blank if memory is None else memory
        )
        for patience in _PATIENCE:
            if unmet <= 0:
                break
            answer, unmet, attempt = self._mend(attempt, patience)
        return answer, after


class _Session:
    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_reuse = False  # With tensors this small, sharing them costs time.
        options.log_severity_level = 3
        # The ONNX Runtime that Python 3.10 gets would fuse float64 products into a kernel it lacks.
        self._session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=["MatmulTransposeFusion"]
        )
        self.inputs = self._session.get_inputs()
        self._names = [value.name for value in self.inputs]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: Floats) -> list[Floats]:
        return self._session.run(self._outputs, dict(zip(self._names, inputs, strict=True)))


def _graph(weights: Path, name: str) -> bytes:
    """An exported graph, cached under a hash of the weights and of the code that defines it."""
    key = hashlib.sha256(weights.read_bytes() + _source()).hexdigest()[:20]
    path = user_cache_path("humanik_ros") / f"{key}.{name}.onnx"
    if path.is_file():
        return path.read_bytes()

    # Only an export needs torch, whose import takes longer than all the rest of a start.
    from humanik_ros.body.export import export_graph
    from humanik_ros.body.weights import load_model

    model = load_model(weights)
    _log.warning("Exporting the tracker's %s to ONNX. This takes some seconds, once.", name)
    graph = export_graph(model, name)
    try:
        write_atomically(path, graph)
    except OSError as error:
        _log.warning("The export could not be cached, so it will be repeated: %s", error)
    return graph


@cache
def _source() -> bytes:
    package = Path(__file__).parents[1]
    files = [*package.glob("body/*.py"), *package.glob("geometry/*.py")]
    return b"".join(path.read_bytes() for path in sorted(files))
