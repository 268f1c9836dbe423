"""A stand-in for a GPU: tensors that claim the device "meta", keep real numbers, and are as strict as any GPU.

They refuse what CUDA refuses, an operation across devices or a direct `numpy()`, and what Apple's GPUs refuse:
float64, and dropout in an attention that needs no gradient.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, aten = torch.device("meta"), torch.ops.aten
MAY_MIX = (aten.copy_.default, aten._to_copy.default)
TAKE_HOST_INDICES = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default)


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        assert numbers.dtype != torch.float64, "float64 on the device"
        layout = {"strides": numbers.stride(), "storage_offset": numbers.storage_offset(), "dtype": numbers.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, numbers.shape, device=DEVICE, **layout)
        tensor.numbers = numbers
        return tensor

    def __repr__(self):
        return f"Elsewhere({self.numbers})"

    def tolist(self):
        return self.numbers.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        checked = args[:1] if operation in TAKE_HOST_INDICES else (args, kwargs)
        places = {isinstance(x, cls) for x in tree_leaves(checked) if isinstance(x, torch.Tensor) and x.dim()}
        assert len(places) < 2 or operation in MAY_MIX, f"{operation} on two devices"
        assert operation not in TAKE_HOST_INDICES or places != {False}, "the host's tensor at the device's indices"
        stays = (kwargs.get("device") or DEVICE) == DEVICE
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        given, options = tree_map_only(cls, lambda x: x.numbers, (args, kwargs))
        result = operation(*given, **options)
        if operation is aten.copy_.default:
            return args[0]
        if not stays:
            return result
        return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, cls, result))


class Arrivals(TorchDispatchMode):
    """Whatever is made on the device, or sent to it."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if (kwargs or {}).get("device") == DEVICE:
            return Elsewhere.__torch_dispatch__(operation, types, args, kwargs)
        return operation(*args, **kwargs or {})


class Calls(TorchFunctionMode):
    """What does not reach the dispatcher whole."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and torch.device(kwargs.get("device") or "cpu") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if function is torch.Tensor.__getitem__ and isinstance(args[1], tuple):  # a list would become an empty tensor
            return function(args[0], tuple(torch.tensor(x) if isinstance(x, list) else x for x in args[1]))
        if function is torch.nn.functional.scaled_dot_product_attention and isinstance(args[0], Elsewhere):
            dropout = kwargs.get("dropout_p", args[4] if len(args) > 4 else 0)
            assert not dropout or any(x.requires_grad for x in args[:3]), "attention dropout with no gradient"
        return function(*args, **kwargs)


@contextmanager
def other_device():
    with Calls(), Arrivals():
        yield DEVICE
