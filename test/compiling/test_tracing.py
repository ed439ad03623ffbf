"""Whatever a tracer accepts, its kernel computes as torch does. The rest is refused by name."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from humanik_ros.compiling import cache
from humanik_ros.compiling.cpu import CpuKernel
from humanik_ros.compiling.tracing import trace, while_loop
from humanik_ros.compiling.vectors import trace_network

pytestmark = pytest.mark.usefixtures("no_cache")
ORDER = torch.tensor([2, 0, 0])
MATRIX = torch.tensor([[0, 1, 0], [-1, 0, 2], [0.5, 0, 0]], dtype=torch.float64)
MATRIX_32 = MATRIX.float()

# Each takes two tensors (..., 3, 3) and gives one.
SUPPORTED = [
    lambda a, b: a + b,
    lambda a, b: 0.3 - a * b,
    lambda a, b: a / (1 + b**2) + 2 / (1 + a.abs()),
    lambda a, b: (1 + a.abs()).log() ** b.sigmoid() + 2 ** b.tanh(),
    lambda a, b: a.sin() * b.cos().exp() - (0.1 + b.abs()).sqrt(),
    lambda a, b: torch.atan2(a, 1 + b.abs()),
    lambda a, b: a.addcmul(b, -a),
    lambda a, b: a.minimum(b) + a.maximum(0 * b).relu(),
    lambda a, b: a.clamp(-0.5, 1) + b.clamp(max=0) + a.clamp(1, -1) + a.clamp(min=b),
    lambda a, b: (a + 0.123).floor(),
    lambda a, b: torch.where(a > 0.123, b, 0.5) + torch.where(MATRIX != 0, a, b),
    lambda a, b: (a < 0.123).double() + (b > 0.123).to(b.dtype) + (a > 0.123) * b,
    lambda a, b: a @ b.mT + MATRIX @ a,
    lambda a, b: torch.linalg.cross(a, b),
    lambda a, b: a.sum(-1, keepdim=True) + b.amax((-1, -2))[..., None, None] + 0 * a,
    lambda a, b: a.amax(-2, keepdim=True) - b.sum(-2)[..., None],
    lambda a, b: a.index_select(-1, ORDER) + b[..., [-1, -1, 1], :],
    lambda a, b: torch.cat([a, b], -1)[..., 1::2],
    lambda a, b: torch.stack(a.unbind(-1), -2) + b.diagonal(0, -2, -1)[..., None],
    lambda a, b: torch.ones_like(a) * ORDER + b.mT.flatten(-2).unflatten(-1, (3, 3)).clone(),
]


def count_down(x):
    return while_loop(lambda x: (x[..., 0] - 1, x - 1), x[..., 0], x)[0]


def assign(x):
    x = x.clone()
    x[0] = 1
    return x


REFUSED_BY_BOTH = [
    ("cumsum", lambda x: x.cumsum(0)),
    ("_to_copy.*int64", lambda x: x.long()),
    ("_to_copy.*bool", lambda x: x.bool()),
    ("_to_copy.*float16", lambda x: x.half()),
    ("view.*int64", lambda x: x.view(torch.int64)),
    ("as_strided", lambda x: x.as_strided([2], [1])),
    ("add.*alpha", lambda x: x.add(x, alpha=2)),
    ("add", lambda x: torch.ops.aten.add.Scalar(x, 1, 2)),
    ("rsub", lambda x: torch.rsub(x, 1, alpha=2)),
    ("addcmul.*value", lambda x: x.addcmul(x, x, value=2)),
    ("div.*rounding_mode", lambda x: x.div(2, rounding_mode="floor")),
    ("sum.*dtype", lambda x: x.sum(dtype=torch.int64)),
    ("sum", lambda x: x[:0].sum()),
    ("linalg_cross", lambda x: torch.linalg.cross(x.view(2, 3).T, x.view(2, 3).T, dim=0)),
    ("mul.*integers", lambda x: ORDER * 0.1),
    ("add_", lambda x: x.add_(1)),
    ("cat", lambda x: torch.cat([x], out=x.new_zeros(6))),
    ("fill_|copy_|clone", assign),
    ("_local_scalar_dense", lambda x: x if x[0] else -x),
    ("tolist", lambda x: x * max(x.tolist())),
    ("numpy", lambda x: x * x.numpy().max()),
    *(("mul.*constant", lambda x, c=c: x * c) for c in (np.inf, -np.inf, np.nan, 1e300)),
]
REFUSED_IN_GEOMETRY = [
    ("_to_copy.*float32", lambda x: x.float()),
    ("add.*booleans", lambda x: (x > 0) + (x > 1)),
    ("mul.*booleans", lambda x: (x > 0) * 0.1),
    ("sum.*booleans", lambda x: (x > 0).sum()),
    ("where.*shorter floats", lambda x: torch.where(x > 0, 0.1, 0.2)),
    ("add.*shorter floats", lambda x: x[0] + MATRIX_32),
    ("index", lambda x: x[x > 0]),
    ("div.*constant", lambda x: 1 / torch.zeros_like(x)),
    ("pow.*constant", lambda x: (-torch.ones_like(x)) ** 0.5),
    ("second while_loop", lambda x: count_down(count_down(x))),
    ("second while_loop", lambda x: while_loop(lambda x: (x[0], count_down(x)), x[0], x)[0]),
    ("while_loop.*float64", lambda x: while_loop(lambda x: (x[0], x > 0), x[0], x)[0]),
]
REFUSED_IN_NETWORKS = [
    ("add.*gaps", lambda x: x[::2] + 1),
    ("add.*row", lambda x: x.view(2, 3) + 1),
    ("mm.*one row", lambda x: x[:, None] @ MATRIX[:1, :1]),
    ("mm.*constant matrix", lambda x: x[None] @ x[:, None]),
    ("layer_norm.*row", lambda x: functional.layer_norm(x[:, None], [1], x[:1], x[:1])),
    ("addmm.*beta", lambda x: torch.addmm(x[:3], x[None, :3], MATRIX, beta=2)),
    ("lt.*booleans", lambda x: x < 0),
]


@pytest.fixture
def no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "write", lambda path, content: None)


def random(seed, *shape):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def assert_compiles_exactly(function, example, inputs):
    kernel = CpuKernel("test", lambda: trace(function, example))
    for ours, theirs in zip(kernel(*(x.numpy() for x in inputs)), function(*inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(SUPPORTED), st.integers(0, 6)), min_size=1, max_size=5))
def test_any_chain_of_supported_operators_computes_what_torch_does(chain):
    def function(a, b):
        values = [a, b, MATRIX.expand_as(a)]
        for operator, other in chain:
            values.append(operator(values[-1], values[other % len(values)]) * 0.3 + values[0])
        return values[3:]

    assert_compiles_exactly(function, random(0, 2, 1, 3, 3), random(1, 2, 20, 3, 3))


def test_each_supported_operator_computes_what_torch_does():
    def function(a, b):
        return [operator(a, b) for operator in SUPPORTED]

    assert_compiles_exactly(function, random(0, 2, 1, 3, 3), random(1, 2, 20, 3, 3))


def test_comparisons_and_where_treat_nan_and_infinity_as_torch_does():
    def function(x):
        return [x < 1, x > 1, x != x, torch.where(x - x < 1, x, 0.0), x / 0]

    values = torch.tensor([np.nan, np.inf, -np.inf, 1, 2]).double()
    assert_compiles_exactly(function, [random(0, 3)], [values])


@pytest.mark.parametrize("reduce", [torch.sum, torch.amax])
def test_a_reduction_without_axes_takes_all(reduce):
    x = random(0, 1, 2, 3)
    kernel = CpuKernel("test", lambda: trace(lambda x: [reduce(x) + 0 * x], [x]))
    np.testing.assert_allclose(kernel(x.numpy())[0], reduce(x).expand_as(x))


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_mode_changes_nothing(mode):
    def function(row, memory):
        return functional.linear(row.float(), MATRIX_32).double(), memory

    with mode():
        kernel = CpuKernel("test", lambda: trace_network(function, *random(0, 2, 3)))
        with pytest.raises(NotImplementedError, match="int64"):
            trace(lambda x: [x.long()], [random(0, 1, 3)])
    np.testing.assert_allclose(kernel(np.ones(3), np.ones(3))[0], MATRIX.sum(1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "function"), REFUSED_BY_BOTH + REFUSED_IN_GEOMETRY)
def test_geometry_that_cannot_be_compiled_is_refused(name, function):
    with pytest.raises(NotImplementedError, match=name):
        trace(lambda x: [function(x)], [random(0, 1, 6)])


@pytest.mark.parametrize(("name", "function"), REFUSED_BY_BOTH + REFUSED_IN_NETWORKS)
def test_a_network_that_cannot_be_compiled_is_refused(name, function):
    with pytest.raises(NotImplementedError, match=name):
        trace_network(lambda row, memory: (function(row), memory), *random(0, 2, 6))
