"""A stand-in for a GPU, so that every run of the tests takes the code's path for one.

Its tensors say that they are on the "meta" device, and compute with values that they keep on the CPU.
As under CUDA, it is an error to mix devices, to draw with another device's generator, or to hand a
tensor to NumPy. It knows nothing of missing kernels, rounding, worker threads or NCCL.
"""

import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from hitopic._compute.runtime import resolve_device

DEVICE, CPU = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class DeviceError(RuntimeError):
    """A call that a GPU would refuse."""


class DeviceTensor(torch.Tensor):
    """A tensor of the second device. Its values are in `host`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, host):
        layout = (
            {} if host.is_sparse_csr else {"strides": host.stride(), "storage_offset": host.storage_offset()}
        )
        tensor = cls._make_wrapper_subclass(cls, host.shape, dtype=host.dtype, device=DEVICE, **layout)
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})

    def __repr__(self):
        return f"DeviceTensor({self.host!r})"

    def tolist(self):
        return self.host.tolist()

    def numpy(self, *, force=False):
        if not force:
            raise DeviceError("NumPy cannot read a tensor of the device; call .cpu() first")
        return self.host.numpy()


class DeviceGenerator(torch.Generator):
    """Stands in for `torch.Generator`, and remembers whether it was made for the second device."""

    # torch hands an operation a new Python object for the generator, so each is known by its address.
    on_device = {}  # noqa: RUF012

    def __new__(cls, device=CPU):
        generator = super().__new__(cls)
        cls.on_device[generator._cdata] = torch.device(device) == DEVICE
        return generator


def on_device(values):
    return any(isinstance(value, DeviceTensor) for value in tree_leaves(values))


def check_operands(operation, args, kwargs):
    """Refuse the tensors of the CPU that CUDA would not take beside one of its own."""
    family = operation.overloadpacket
    if family is aten.copy_:
        return
    # Indices may stay on the CPU, and so may a single number that is only read.
    operands = (args[0], args[2:]) if family in INDEXING and on_device(args[0]) else (args, kwargs)
    takes_numbers = torch.Tag.pointwise in operation.tags or family in (*INDEXING, aten.fill_)
    for operand in tree_leaves(operands):
        if isinstance(operand, torch.Tensor) and not on_device(operand):
            is_written = operation._schema.is_mutable and operand is kwargs.get("out", args[0])
            if operand.ndim or is_written or not takes_numbers:
                raise DeviceError(f"{operation} was given tensors of two devices")


def check_kernel(operation, args):
    """Refuse what some supported version of torch cannot do on CUDA."""
    if operation.overloadpacket in (aten.sort, aten.argsort) and args[0].dtype == torch.bool:
        raise DeviceError("CUDA cannot sort booleans before torch 2.6")


def compute(operation, args, kwargs):
    """Check an operation by CUDA's rules, and run it on the CPU."""
    reads_device = on_device((args, kwargs))
    makes_device = reads_device if kwargs.get("device") is None else kwargs["device"] == DEVICE
    generator = kwargs.get("generator")
    if generator is not None and DeviceGenerator.on_device.get(generator._cdata, False) != makes_device:
        raise DeviceError(f"{operation} was given a generator of another device")
    if not (reads_device or makes_device):
        return operation(*args, **kwargs)
    if reads_device:
        check_operands(operation, args, kwargs)
        check_kernel(operation, args)
    host_args, host_kwargs = tree_map_only(DeviceTensor, lambda tensor: tensor.host, (args, kwargs))
    if kwargs.get("device") is not None:
        host_kwargs["device"] = CPU
    result = operation(*host_args, **host_kwargs)
    if torch.Tag.inplace_view in operation.tags:
        return return_and_correct_aliasing(operation, args, kwargs, DeviceTensor(result))
    if operation._schema.is_mutable:
        return None if result is None else kwargs.get("out", args[0])
    if makes_device:
        return tree_map_only(torch.Tensor, DeviceTensor, result)
    return result


class Operations(TorchDispatchMode):
    """Sees every operation, also those that make a tensor from none, and counts the device's."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if on_device(args):
            self.counts[operation] += 1
        return compute(operation, args, kwargs or {})


class Constructors(TorchFunctionMode):
    """Handles the constructors that would drop their values before any operation is dispatched."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor and on_device(args[0]):
            function, kwargs = torch.tensor, {"dtype": args[0].dtype, "device": DEVICE, **kwargs}
            args = args[1:]
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **{**kwargs, "device": CPU}).to(DEVICE)
        if function is torch.sparse_csr_tensor and on_device(args):
            if not all(map(on_device, args[:3])):
                raise DeviceError("The parts of a CSR tensor lie on two devices")
            return DeviceTensor(function(*(part.host for part in args[:3]), *args[3:], **kwargs))
        return function(*args, **kwargs)


@contextmanager
def second_device():
    """Make every device but "cpu" mean the stand-in. Yields how often each operation has run on it."""

    def choose(device, **_):
        return CPU if device == "cpu" else DEVICE

    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("hitopic.") and vars(module).get("resolve_device") is resolve_device:
                stack.enter_context(patch.object(module, "resolve_device", choose))
        stack.enter_context(patch("torch.Generator", DeviceGenerator))
        # In inference mode, torch hands a subclass operations such as `to` whole, and allows it no views.
        stack.enter_context(patch("torch.inference_mode", lambda mode=True: torch.set_grad_enabled(not mode)))
        stack.enter_context(Constructors())
        yield stack.enter_context(Operations()).counts
