"""The choice of a GPU and of a way to reach other processes, with CUDA's answers mocked."""

import contextlib
import runpy
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from planted import planted

from hitopic import APHTM, NeuralNCPD
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import resolve_device

X = planted(n_documents=40).X


def mock_gpus(monkeypatch, count, current=0, fault=None):
    """Report `count` GPUs, on which `torch.ones` raises `fault`, or else gives a tensor of the CPU."""
    ones = torch.ones

    def ones_anywhere(*size, device="cpu", **options):
        if fault and torch.device(device).type == "cuda":
            raise RuntimeError(fault)
        return ones(*size, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current)
    monkeypatch.setattr(torch, "ones", ones_anywhere)


@pytest.mark.parametrize("estimator", [APHTM, NeuralNCPD])
def test_a_gpu_without_kernels_gives_way_to_the_cpu(estimator, monkeypatch):
    model = estimator(2, max_iter=1, random_state=0)
    expected = model.fit_transform(X)
    mock_gpus(monkeypatch, 1, fault="no kernel image is available")
    with pytest.warns(UserWarning, match="no kernel image.*\nThe CPU is used"):
        model.fit(X)
    for device in ("auto", "cuda", "cuda:0"):
        with pytest.warns(UserWarning, match="no kernel image"):
            np.testing.assert_array_equal(model.set_params(device=device).transform(X), expected)
    with pytest.raises(ValueError, match=r'no kernel image.*\nUse device="cpu"'):
        model.fit(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("device", "index"), [("auto", 1), ("cuda", 1), (torch.device("cuda"), 1), ("cuda:0", 0)]
)
def test_the_index_of_the_gpu_is_fixed_by_the_calling_thread(device, index, monkeypatch):
    mock_gpus(monkeypatch, 2, current=1)
    assert resolve_device(device) == torch.device("cuda", index)


@pytest.mark.parametrize(
    ("backend", "config", "wire"),
    [
        ("undefined", "cuda:nccl", "cuda:1"),
        ("cuda:nccl", "cuda:nccl", "cuda:1"),
        ("nccl", "cuda:nccl", "cuda:1"),
        ("undefined", "cpu:gloo,cuda:nccl", "cpu"),
        ("gloo", "cpu:gloo,cuda:gloo", "cpu"),
    ],
)
def test_tensors_are_sent_from_a_device_that_the_group_serves(backend, config, wire, monkeypatch):
    mock_gpus(monkeypatch, 2, current=1)
    answers = {"is_initialized": True, "get_rank": 0, "get_world_size": 2, "all_reduce": None}
    for name, answer in {**answers, "get_backend": backend, "get_backend_config": config}.items():
        monkeypatch.setattr(dist, name, Mock(return_value=answer))
    values = Mock()
    ProcessGroup(distributed=True).sum(values)
    assert torch.device(values.detach().to.call_args.args[0]) == torch.device(wire)


@pytest.mark.parametrize(
    ("n_gpus", "devices", "backend"), [(0, [], "gloo"), (1, [0], "gloo"), (2, [1], "nccl")]
)
def test_the_example_asks_only_for_gpus_that_exist(n_gpus, devices, backend, monkeypatch, request):
    mock_gpus(monkeypatch, n_gpus)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "set_device", (chosen := []).append)
    monkeypatch.setattr(dist, "init_process_group", start := Mock(side_effect=SystemExit))
    with contextlib.suppress(SystemExit):
        runpy.run_path(request.config.rootpath / "examples/several_processes.py")
    assert (chosen, start.call_args.args[0]) == (devices, backend)
