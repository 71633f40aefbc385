"""A pytest plugin that sends CPU tensors to the Triton kernels. It needs TRITON_INTERPRET=1."""

import importlib
import sys

TWINS = {
    "lombard.features.envelopes_cpu": "lombard.features.envelopes_cuda",
    "lombard.models.gmm.cpu": "lombard.models.gmm.cuda",
    "lombard.search.cpu": "lombard.search.cuda",
}


def use_triton():
    for cpu, cuda in TWINS.items():
        sys.modules[cpu] = importlib.import_module(cuda)


def pytest_configure():
    use_triton()
