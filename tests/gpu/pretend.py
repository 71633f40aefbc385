"""A pretend GPU, which computes on the CPU but keeps PyTorch's rules about devices.

It finds the faults of the code around the kernels that only a GPU would otherwise show: tensors
of two devices in one operation, and NumPy views of device memory. It also counts the calls that
would make the host wait for the device.
"""

import contextlib
from collections import Counter
from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda", 0)
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__"}
_WAITS = {"nonzero", "unique", "unique_consecutive", "bincount", "equal"}


def is_on_gpu(value):
    return isinstance(value, torch.Tensor) and getattr(value, "pretends", False)


def _mark(value):
    if isinstance(value, torch.Tensor):
        value.pretends = True
    return value


def _names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits, self.paused = Counter(), False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        given = tree_leaves((args, kwargs))
        on_gpu = any(map(is_on_gpu, given))
        if self.paused or not (on_gpu or any(map(_names_gpu, given))) or name == "device":
            return function(*args, **kwargs)
        if name == "__get__":
            facts = {"device": GPU, "is_cuda": True, "is_cpu": False}
            if function.__self__.__name__ in facts:
                return facts[function.__self__.__name__]
        if name in ("numpy", "__array__"):
            raise TypeError("NumPy cannot see a tensor on a GPU")
        targets = [
            each for each in given[1:] if isinstance(each, str | torch.device | torch.Tensor)
        ]
        if name == "cpu" or (name == "to" and targets):
            to_gpu = any(_names_gpu(each) or is_on_gpu(each) for each in targets)
            self.waits[name] += is_on_gpu(args[0]) and not to_gpu
            moved = self._on_cpu(function, args, kwargs)
            moved = moved if to_gpu == is_on_gpu(args[0]) else moved.clone()
            return _mark(moved) if to_gpu else moved
        self._check_devices(name, args, given, on_gpu)
        masks = name.endswith("item__") and any(
            is_on_gpu(each) and each.dtype == torch.bool for each in tree_leaves(args[1])
        )
        unsized = name == "repeat_interleave" and "output_size" not in kwargs
        self.waits[name] += on_gpu and (name in _READS | _WAITS or masks or unsized)
        return tree_map(_mark, self._on_cpu(function, args, kwargs))

    @staticmethod
    def _check_devices(name, args, given, on_gpu):
        if name in ("__getitem__", "__setitem__") and is_on_gpu(args[0]):
            given = [args[0], *args[2:]]  # An index may be on the CPU.
        strays = [x for x in given if isinstance(x, torch.Tensor) and x.dim() and not is_on_gpu(x)]
        if on_gpu and strays:
            raise RuntimeError(f"{name} was given tensors on two devices")

    @staticmethod
    def _on_cpu(function, args, kwargs):
        args = ["cpu" if _names_gpu(each) else each for each in args]
        return function(*args, **{k: "cpu" if _names_gpu(v) else v for k, v in kwargs.items()})

    @contextlib.contextmanager
    def pause(self):
        self.paused = True
        try:
            yield
        finally:
            self.paused = False

    def kernels(self, module):
        """Stands in for a module of GPU kernels with its CPU twin."""

        def launch(kernel):
            def call(*args, **kwargs):
                # These are cached, and would otherwise be made as if on the CPU.
                for each in args:
                    [getattr(each, name, None) for name in ("offsets", "scales", "peaks")]
                with self.pause():
                    return tree_map(_mark, kernel(*args, **kwargs))

            return call

        return SimpleNamespace(
            **{name: launch(each) for name, each in vars(module).items() if callable(each)},
            __spec__=None,
        )
