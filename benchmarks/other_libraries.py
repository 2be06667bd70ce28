"""PyTorch and Triton for the suites of flattering and of awkward kernels."""

import importlib

import kerneltrend as kt


def tensor(ctx, *shape):
    try:
        import torch
    except ImportError:
        raise kt.Skip("needs PyTorch") from None
    return torch.from_dlpack(ctx.random(*shape)).clone()


def triton_kernels():
    return importlib.import_module("triton_kernels")
