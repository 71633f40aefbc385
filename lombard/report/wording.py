"""Phrases that the page, the figures, the terminal and TensorBoard share."""

import math
import re
from typing import TYPE_CHECKING, Any

from lombard.units import Decibels

if TYPE_CHECKING:
    from lombard.report.run import RunInfo

SYNTHETIC_CAUTION = "The speech is synthetic. These figures say nothing about real talkers"


def snr_label(snr: Decibels) -> str:
    return "clean" if snr == math.inf else f"{snr + 0.0:.10g} dB"


def pair_label(train_condition: str, test_condition: str, variant: str = "") -> str:
    return f"train {train_condition}, test {test_condition}" + f", {variant}" * bool(variant)


def row_label(train_condition: str, test_condition: str, variant: str = "") -> str:
    return f"{train_condition} → {test_condition}" + f", {variant}" * bool(variant)


def gender_label(gender: str) -> str:
    return {"f": "female", "m": "male"}.get(gender, gender)


def interval_label(low: float, high: float, dash: str = "–") -> str:
    return f"{low:.1f}{' to ' if low < 0 else dash}{high:.1f}"


def speech_label(synthetic: bool) -> str:
    return "synthetic speech" if synthetic else "real speech"


def partial_label(info: "RunInfo") -> str:
    """Say how much of the study is missing, or nothing when it is whole."""
    if not info.missing_systems:
        return ""
    return f"PARTIAL: {info.missing_systems} of {info.systems} systems missing"


def provenance(info: "RunInfo") -> str:
    """What must travel with every table and figure, even one that is copied out of its page."""
    return ", ".join(filter(None, [speech_label(info.synthetic), partial_label(info)]))


def cautions(info: "RunInfo") -> list[str]:
    """The reasons, if any, not to quote this run's figures."""
    found = []
    if info.missing_systems:
        found.append(f"{partial_label(info)}. These are not the results of the whole study.")
    if info.synthetic:
        published = ", and are no test of the published ones" if info.published else ""
        found.append(f"{SYNTHETIC_CAUTION}{published}.")
    return found


def flat_settings(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Name nested settings as they are overridden: ``model.gaussians``."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat.update(flat_settings(value, f"{prefix}{name}."))
        elif isinstance(value, list | tuple):
            flat[prefix + name] = printable(f"[{', '.join(map(str, value))}]")
        elif isinstance(value, int | float):
            flat[prefix + name] = value
        else:
            flat[prefix + name] = "null" if value is None else printable(str(value))
    return flat


def printable(text: str) -> str:
    """Replace control characters, which a terminal obeys and SVG forbids, and undecoded bytes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
