"""Only code that agrees with torch is cached, and only an intact file is run."""

import numpy as np
import pytest
import torch
from torch import nn

from humanik_ros.body.tracker.example import stage_inputs
from humanik_ros.body.tracker.stages import Stages
from humanik_ros.body.tracker.weights import untrained_model
from humanik_ros.compiling import cpu, onnx
from humanik_ros.compiling.cpu import CpuKernel
from humanik_ros.compiling.onnx import OnnxNetwork
from humanik_ros.compiling.reference import FLOAT64_TOLERANCE, Reference
from humanik_ros.compiling.tracing import trace
from humanik_ros.editing import example as editor_example
from humanik_ros.editing import stages as editor_stages

X = np.array([[0.5, -1.0, 2.0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "humanik_ros"


def kernel(name, function):
    return CpuKernel(name, lambda: trace(lambda x: [function(x)], [torch.tensor(X)]))


class Scale(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return (x * self.factor,)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content, other: b"",
        lambda content, other: content[:2],
        lambda content, other: content[:-1],
        lambda content, other: bytes(len(content)),
        lambda content, other: content[:200] + bytes([content[200] ^ 1]) + content[201:],
        lambda content, other: other,
    ],
)
def test_a_damaged_file_is_rebuilt(folder, caplog, damage):
    kernel("sine", torch.sin), kernel("cosine", torch.cos)
    (path,), (other,) = folder.glob("*.sine"), folder.glob("*.cosine")
    intact = path.read_bytes()
    path.write_bytes(damage(intact, other.read_bytes()))
    np.testing.assert_allclose(kernel("sine", torch.sin)(X)[0], np.sin(X))
    assert f"{path} is damaged" in caplog.text and path.read_bytes() == intact
    np.testing.assert_allclose(CpuKernel("sine", pytest.fail)(X)[0], np.sin(X))


@pytest.mark.parametrize("wrong", ["cos", "sqrt"])
def test_a_kernel_that_differs_from_torch_is_an_error_and_is_not_cached(folder, monkeypatch, wrong):
    monkeypatch.setitem(cpu._LINES, "sin", cpu._LINES[wrong])
    with pytest.raises(RuntimeError, match="sine was compiled wrongly"):
        kernel("sine", torch.sin)
    assert not [*folder.glob("*")]


def test_a_network_is_checked_and_rebuilt_in_the_same_way(folder, monkeypatch):
    def network(factor):
        return OnnxNetwork("scale", b"", lambda: (Scale(factor), (torch.tensor(X),)))

    graph = onnx._exported(Scale(2.0), (torch.tensor(X),))
    monkeypatch.setattr(onnx, "_exported", lambda module, example: graph)
    with pytest.raises(RuntimeError, match="scale was compiled wrongly"):
        network(2.1)
    assert not [*folder.glob("*")]
    network(2.0)
    (path,) = folder.glob("*")
    path.write_bytes(path.read_bytes()[:-9])
    np.testing.assert_allclose(network(2.0)(X)[0], 2 * X)


def test_the_solvers_examples_lie_at_no_branch_that_rounding_could_decide():
    tracker = Stages(untrained_model())
    solvers = (
        (tracker.solve_ik, stage_inputs(tracker)["solve_ik"]),
        (editor_stages.EditorStages().solve_ik, editor_example.stage_inputs()[-1]),
    )
    torch.manual_seed(0)
    for solver, example in solvers:
        copies = [torch.cat([x] * 20) for x in example]
        nearby = [x + 1e-14 * torch.randn_like(x) * (x != x.round()) for x in copies]
        assert (solver(*nearby)[0] - solver(*copies)[0]).abs().max() < FLOAT64_TOLERANCE / 100


def test_a_float32_solver_may_differ_in_a_few_rows_but_not_in_most():
    reference = Reference([], [np.zeros((5, 2))], FLOAT64_TOLERANCE)
    outputs = np.full((5, 2), 1e-4)
    outputs[:2, 0] = 1, np.nan
    reference.check("solver", [outputs], is_single=True)
    outputs[2, 1] = 1
    with pytest.raises(RuntimeError, match="compiled wrongly"):
        reference.check("solver", [outputs], is_single=True)
