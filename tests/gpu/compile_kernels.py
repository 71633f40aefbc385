"""Compile every kernel for a GPU that is not here, with the arguments that the product passes.

`python -m tests.gpu.compile_kernels 80` prints each kernel's name and its shared memory.
"""

import sys
from types import SimpleNamespace

import torch
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from lombard.features.ratemap import Ratemap
from lombard.models.gmm import kernels
from lombard.models.gmm.mixtures import Groups
from lombard.search.decode import best_path, total_score
from tests.gpu.triton_on_cpu import use_triton
from tests.models import planted
from tests.search import workloads


def compile_instead_of_launching(capability):
    target, run = GPUTarget("cuda", capability, 32), JITFunction.run
    driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: target,
        )
    )

    def compile_only(kernel, *arguments, warmup, **options):
        compiled = run(kernel, *arguments, warmup=True, **options)
        assert f".target sm_{capability}" in compiled.asm["ptx"] and compiled.asm["cubin"]
        print(compiled.name, compiled.metadata.shared)

    JITFunction.run = compile_only


def call_every_kernel():
    Ratemap()(torch.ones(2, 16000), torch.tensor([16000, 8000]))
    for graphs in (workloads.transcripts(1), workloads.grammar()):
        scores, lengths = torch.zeros(2, 250, workloads.COLUMNS), torch.tensor([250, 200])
        best_path(graphs, scores, lengths)
        total_score(graphs, scores.requires_grad_(), lengths)
    for dimension in (40, 96):
        model = planted.mixtures([3, 20], dimension)
        values, states = planted.draw(model, 100)
        groups, zeros = Groups.of(states, 2), torch.zeros(1, 2, dtype=torch.int64)
        kernels.score_windows(model, values, kernels.Windows(zeros[:, 0], *[zeros] * 4), 100)
        kernels.add_moments(kernels.Moments.zeros(model), model, values, groups)
        if dimension == 40:
            kernels.expect(model.means.repeat(1, 2), model, values, groups)
            kernels.weighted_scatter(planted.utterances(values, 1), values, zeros[:, 0], 1)


if __name__ == "__main__":
    use_triton()
    compile_instead_of_launching(int(sys.argv[1]))
    call_every_kernel()
