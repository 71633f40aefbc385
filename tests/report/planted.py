"""Runs whose accuracies are known in advance."""

from dataclasses import replace

import pandas as pd

from lombard.report.results import write_results
from lombard.report.run import Published, RunInfo

SNRS = (-12.0, -9.0, -6.0, -3.0, 0.0)
CONDITIONS = ("plain", "lombard", "compensated")


def make_info(**changes):
    info = RunInfo(
        experiment="lombard_mismatched",
        title="Trained on plain speech",
        corpus="planted",
        synthetic=False,
        measure="keyword accuracy",
        by_snr=True,
        conditions={},
        tasks=("all",),
        grammar_weight=12.0,
        simulations={},
        margin=5.0,
        reference=(),
        remedy=(),
        keywords={"all": [3, 4]},
        genders={},
        gains={},
        command="lombard train +experiment=lombard_mismatched",
        fingerprint="f00d",
        settings={"seed": 0, "snrs": [-6, 0], "model": {"gaussians": 1500}, "rooms": None},
        versions={"lombard": "0.1.0", "torch": "2.11.0"},
        left_out={"s14_unnamed": "no style in its name"},
        published=(Published("plain", "plain", -12.0, 45.6),),
        published_source="A paper, Table 1",
        notes=("Two folds only.",),
        systems=2,
        finished_systems=("fold0", "fold1"),
    )
    return replace(info, **changes)


def make_results(snrs=SNRS, conditions=CONDITIONS, synthetic=False):
    """Cell n, counted by condition and then SNR, has 20 utterances and 100 - 2.5n percent right."""
    cells = [(condition, snr) for condition in conditions for snr in snrs]
    return pd.DataFrame(
        {
            "train_condition": "plain",
            "test_condition": condition,
            "modality": "audio",
            "task": "all",
            "grammar_weight": 12.0,
            "mllr": "none",
            "snr_db": float(snr),
            "fold": index % 2,
            "speaker": f"s{index % 5}",
            "utterance": f"u{index:02}",
            "reference": "bin red at a one now",
            "hypothesis": f"bin red at {'b' if index < wrong else 'a'} one now",
            "scored": 2,
            "errors": int(index < wrong),
            "adaptation": "diagonal" if index < 13 else "offset",
            "synthetic": synthetic,
        }
        for wrong, (condition, snr) in enumerate(cells)
        for index in range(20)
    )


def write_run(folder, results=None, **changes):
    make_info(**changes).write(folder)
    write_results(folder, make_results() if results is None else results)
    return folder
