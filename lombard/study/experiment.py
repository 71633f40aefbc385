"""An experiment as it is written: its conditions, systems, tasks and comparisons."""

from dataclasses import dataclass, field, replace

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.demo.corpus import DemoForm
from lombard.corpora.sources import CorpusName
from lombard.errors import InputError, require_between
from lombard.features.streams import Modality
from lombard.study.conditions import (
    Condition,
    check_conditions,
    require_plain_name,
)

AUTO, MIXED = "auto", "mixed"


@dataclass
class TaskChoice:
    items: str | None = None  # The `task` of its utterances, as a regular expression.
    grammar: str = AUTO
    # Besides `grammar_weight`, for the unadapted tests of `Experiment.swept`.
    other_weights: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        for weight in self.other_weights:
            require_between("other_weights", weight, 0.1, 1000)


@dataclass
class MllrChoice:
    """Each system is also adapted on each of `conditions`, and then tested on `tests`."""

    conditions: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    classes: int = 4
    utterances: int = 475  # At most, spread over the training speakers.

    def __post_init__(self) -> None:
        require_between("experiment.mllr.classes", self.classes, 1, 256)
        require_between("experiment.mllr.utterances", self.utterances, 1, 20_000)


@dataclass
class VoiceChoice:
    """The recorded conditions whose power and formants are measured."""

    conditions: list[str] = field(default_factory=list)
    vowels: list[str] = field(default_factory=lambda: list("aiueo"))  # A final colon is ignored.


@dataclass
class PublishedTable:
    """A paper's figures on `corpus`: by training condition and test condition, one for each SNR."""

    source: str = ""
    corpus: CorpusName | None = None
    snrs: list[float] = field(default_factory=list)
    accuracies: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    # The paper's value of each setting, with | between equivalents. Under another value of one
    # that is `required`, the figures would measure something else, and are not shown.
    protocol: dict[str, str] = field(default_factory=dict)
    required: dict[str, str] = field(default_factory=dict)


@dataclass
class Experiment:
    """`systems` gives, for each condition that is trained on, the conditions to test on."""

    name: str = "study"
    title: str = ""
    conditions: dict[str, Condition] = field(default_factory=dict)
    systems: dict[str, list[str]] = field(default_factory=dict)
    tasks: dict[str, TaskChoice] = field(default_factory=dict)
    mllr: MllrChoice = field(default_factory=MllrChoice)
    voices: VoiceChoice = field(default_factory=VoiceChoice)
    # For each real test, the tests that simulate it; and the points by which they may differ.
    simulations: dict[str, list[str]] = field(default_factory=dict)
    margin: float = 5.0
    swept: list[str] = field(default_factory=list)
    modalities: list[Modality] = field(default_factory=lambda: [Modality.audio])
    # The training and test condition with which the report compares all the others.
    reference: list[str] = field(default_factory=list)
    remedy: list[str] = field(default_factory=list)  # Systems: mismatched, remedied and matched.
    demo: DemoForm = DemoForm.grid  # The form that the demo corpus takes.
    published: PublishedTable = field(default_factory=PublishedTable)

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        if not self.modalities or len(set(self.modalities)) < len(self.modalities):
            raise InputError("List each of `experiment.modalities` once, as in [audio,both].")
        if self.reference and (
            len(self.reference) != 2
            or self.reference[1] not in self.systems.get(self.reference[0], ())
        ):
            raise InputError(
                f"`experiment.reference` is {self.reference}. Name a condition of `systems` and "
                "one that it is tested on, or set it to []."
            )
        if self.remedy and (len(self.remedy) != 3 or set(self.remedy) - set(self.systems)):
            raise InputError(
                "`experiment.remedy` names three of the `systems`, or is []. Correct it."
            )
        check_conditions(self.conditions)
        require_between("experiment.margin", self.margin, 0.01, 100)
        named = {name for names in self.used.values() for name in names}
        if unknown := sorted(named - set(self.conditions)):
            raise InputError(
                f"The experiment names {', '.join(unknown)}, but the conditions are "
                f"{', '.join(self.conditions)}. Define it in `experiment.conditions`."
            )
        compared = {name for real, own in self.simulations.items() for name in (real, *own)}
        further = compared | {*self.mllr.tests, *self.swept, *self.voices.conditions}
        if untested := sorted(further - set(self.used[Partition.TEST])):
            raise InputError(f"No system is tested on {', '.join(untested)}. Add it to `systems`.")
        if simulated := [
            n
            for n in self.voices.conditions
            if self.conditions[n].has_scene or self.conditions[n].lombard
        ]:
            raise InputError(
                f"Voices are measured as recorded, and {simulated[0]} is not. Remove it."
            )
        if self.by_snr and (self.simulations or self.mllr.conditions):
            raise InputError(
                "MLLR and `simulations` need conditions with their own scenes. Add one."
            )

    def with_one_model(self, lombard_share: float | None) -> "Experiment":
        """The same tests, of one system that is trained on both styles."""
        if not self.by_snr:
            raise InputError("Styles are pooled only in experiments under `snrs`. Remove that.")
        mixed = Condition(level=Level.lombard, lombard_share=lombard_share)
        return replace(
            self,
            conditions=self.conditions | {MIXED: mixed},
            systems={MIXED: self.used[Partition.TEST]},
            remedy=[],
            reference=[MIXED, *self.reference[1:]] if self.reference else [],
        )

    @property
    def used(self) -> dict[Partition, list[str]]:
        """The conditions that are trained or adapted on, and those that are tested on."""
        tests = dict.fromkeys(test for tests in self.systems.values() for test in tests)
        return {
            Partition.TRAIN: [*self.systems, *self.mllr.conditions],
            Partition.TEST: list(tests),
        }

    @property
    def by_snr(self) -> bool:
        """Whether all share the study's noise at each of `snrs`, or some have their own scenes."""
        return not any(self.conditions[n].has_scene for names in self.used.values() for n in names)
