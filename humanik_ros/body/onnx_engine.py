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

    def __init__(self, weights: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._step, self._mend = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for graph in _graphs(weights)
        )
        self._step_inputs = [value.name for value in self._step.get_inputs()]
        self._mend_inputs = [value.name for value in self._mend.get_inputs()]
        self._blank = np.zeros(self._step.get_inputs()[-1].shape)

    def step(self, tracking: tuple[Floats, ...], memory: Floats | None) -> tuple[Floats, Floats]:
        """See `Engine.step`."""
        inputs = (*tracking, self._blank if memory is None else memory)
        feed = dict(zip(self._step_inputs, inputs, strict=True))
        answer, unmet, attempt, remembered = self._step.run(None, feed)
        for patience in _PATIENCE:
            if unmet <= 0:
                break
            feed = dict(zip(self._mend_inputs, (attempt, patience), strict=True))
            answer, unmet, attempt = self._mend.run(None, feed)
        return answer, remembered


def _graphs(weights: Path) -> tuple[bytes, ...]:
    """The exported graphs, cached under a hash of the weights and of the code that defines them."""
    key = hashlib.sha256(weights.read_bytes() + _source()).hexdigest()[:20]
    paths = [user_cache_path("humanik_ros") / f"{key}.{name}.onnx" for name in ("step", "mend")]
    if all(path.is_file() for path in paths):
        return tuple(path.read_bytes() for path in paths)

    # Only an export needs torch, whose import takes longer than all the rest of a start.
    from humanik_ros.body.export import export_graphs
    from humanik_ros.body.weights import load_model

    model = load_model(weights)
    _log.warning("Exporting the tracker to ONNX. This takes some seconds, and happens once.")
    graphs = export_graphs(model)
    try:
        for path, graph in zip(paths, graphs, strict=True):
            write_atomically(path, graph)
    except OSError as error:
        _log.warning("The export could not be cached, so it will be repeated: %s", error)
    return graphs


@cache
def _source() -> bytes:
    package = Path(__file__).parents[1]
    files = [*package.glob("body/*.py"), *package.glob("geometry/*.py")]
    return b"".join(path.read_bytes() for path in sorted(files))
