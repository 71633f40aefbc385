"""The kernels on a CPU, in Numba. No result depends on the number of threads."""

from lombard.models.gmm.cpu.posteriors import add_moments, expect
from lombard.models.gmm.cpu.scatter import weighted_scatter
from lombard.models.gmm.cpu.scoring import score_windows

__all__ = ["add_moments", "expect", "score_windows", "weighted_scatter"]
