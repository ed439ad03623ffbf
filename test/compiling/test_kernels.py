"""Compiled functions, against torch running the same functions."""

import sys

import numpy as np
import pytest
import torch

from humanik_ros import HumanikError
from humanik_ros.body.tracker.history import History
from humanik_ros.body.tracker.network import Network
from humanik_ros.compiling.cpu import CpuKernel
from humanik_ros.compiling.tensors import load_kernel
from humanik_ros.compiling.tracing import trace, while_loop
from humanik_ros.compiling.vectors import trace_network

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def build(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    device = torch.device(request.param)

    def build(function, shapes, memory=0):
        example = [random(4, *shape) for shape in shapes + [(memory,)] * bool(memory)]
        kernel = load_kernel("test", lambda: trace(function, example, bool(memory)), device)
        return lambda *given: [x.cpu() for x in kernel(*(x.to(device) for x in given))]

    return build


def random(*shape):
    return torch.from_numpy(np.random.default_rng(shape).normal(size=shape))


SPARSE = torch.tensor([[0, 1, 0], [-1, 0, 0], [0.5, 0, 0]], dtype=torch.float64)


def everything(a, b):
    vector = (a @ SPARSE @ b[..., None])[..., 0] - torch.linalg.cross(b, a[..., 1, :])
    smooth = vector.sin() * b.cos() / (1 + b.exp()) + b.abs().sqrt().log().tanh() + b.sigmoid()
    rough = torch.where(b > 0.2, b.floor(), (2 - b).clamp(-1, 2.5)).maximum(a.amax(-1)).relu()
    powers = b.abs() ** vector + b**2 + b**3 + 3 / b + (b < vector).to(b.dtype)
    return smooth, torch.stack([rough, powers.minimum(torch.atan2(b, vector))], -1), 0 * a.mT


def test_a_kernel_computes_what_torch_does(build):
    given = random(5, 40, 3, 3), random(5, 40, 3)
    torch.testing.assert_close(build(everything, [(3, 3), (3,)])(*given), list(everything(*given)))


def test_each_stream_remembers_its_own_frames(build):
    def running_sum(value, memory):
        return memory[..., :1], torch.cat([memory[..., 1:], memory[..., 1:] + value], -1)

    values, memory = random(9, 4, 1), torch.zeros(4, 2).double()
    late, after = build(running_sum, [(1,)], memory=2)(values, memory)
    torch.testing.assert_close(late[2:], values.cumsum(0)[:-2])
    torch.testing.assert_close(after[:, 1:], values.sum(0))
    assert not memory.any()


def test_a_loop_runs_as_often_as_each_row_needs(build):
    def halvings(value):
        def halve(value, count):
            return value / 2 - 1, value / 2, count + 1

        return while_loop(halve, value - 1, value, torch.zeros_like(value))

    values = (3 * random(50)).exp()
    for rest, count in (halvings(values), build(halvings, [()])(values)):
        torch.testing.assert_close(count, values.log2().ceil().relu())
        torch.testing.assert_close(rest * 2**count, values)


def test_arguments_of_other_shapes_are_refused(build):
    with pytest.raises(TypeError, match="expected the shapes"):
        build(everything, [(3, 3), (3,)])(random(2, 3, 3), random(3, 3))


def test_a_torch_that_came_without_cuda_bindings_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    monkeypatch.delitem(sys.modules, "humanik_ros.compiling.cuda", raising=False)
    with pytest.raises(HumanikError, match="needs cuda-bindings"):
        load_kernel("test", lambda: trace(lambda x: [x], [random(1, 3)]), torch.device("cuda"))


@pytest.mark.parametrize("precision", [torch.float16, torch.float32])
@pytest.mark.parametrize("width", [6, 70])
def test_a_networks_kernel_computes_what_torch_does(tmp_path, monkeypatch, precision, width):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    torch.manual_seed(0)
    network = Network(9, 5, width, depth=2).eval().requires_grad_(False)
    for weights in network.parameters():
        weights.copy_((0.3 * torch.randn_like(weights)).to(precision))

    def think(row, memory):
        history = History(memory.float().chunk(2))
        return network(row[:9], row[9:], history), torch.cat(history.after)

    row, memory = torch.cat([random(9), torch.tensor([0.01])]), random(width)
    kernel = CpuKernel("test", lambda: trace_network(think, row.abs(), 0 * memory))
    for ours, theirs in zip(kernel(row.numpy(), memory.numpy()), think(row, memory), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)
