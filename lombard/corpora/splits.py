"""A fixed split of a corpus: by a list of utterances, or by speaker."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from lhotse.cut import Cut

from lombard.acoustics.noise import Partition
from lombard.acoustics.sound_files import AUDIO_SUFFIXES
from lombard.corpora.corpus import Corpus, with_fields
from lombard.corpora.loading import plain_file
from lombard.corpora.overlap import refuse_shared_audio
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import DEFAULT_ENCODING, read_text


def apply_test_list(corpus: Corpus, path: Path, encoding: str = DEFAULT_ENCODING) -> Corpus:
    """Test on the utterances that the file names, one a line, and train on all the others.

    A line is a cut's id, or the end of its file's path, with or without the suffix.
    """
    cuts = list(corpus.cuts)
    ids = {_normalise(cut.id): cut.id for cut in cuts}
    files: dict[str, dict[Path, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cut in cuts:
        for name, file in _file_names(cut):
            files[name][file].append(cut.id)

    tested, problems = set(), []
    for number, line in enumerate(read_text(Path(path), encoding).split("\n"), start=1):
        entry = _normalise(line.strip().strip('"').strip())
        if entry in ids:
            tested.add(ids[entry])
        elif entry and not entry.startswith("#"):
            matches = files.get(entry) or files.get(_without_suffix(entry), {})
            if len(matches) == 1:
                tested.update(*matches.values())
            elif matches:
                problems.append(f"line {number}: {entry!r} could be {name_some(matches, 3)}")
            else:
                problems.append(f"line {number}: {entry!r} is not in the corpus")
    refuse(
        f"The test list {path} does not fit the corpus",
        problems,
        f"Give one utterance a line: its id (such as {name_some(ids, 1).partition(' and ')[0]}), "
        "or enough of its file's path to tell it from the others.",
    )
    if not tested:
        raise InputError(f"The test list {path} is empty. Give one utterance a line.")
    return corpus.with_cuts(
        with_fields(cut, split="test" if cut.id in tested else "train") for cut in cuts
    )


def split_by_speaker(corpus: Corpus, tested: Sequence[str], validating: Sequence[str]) -> Corpus:
    """Test on these speakers. `validating` stay on the training side, and are only checked."""
    present = {each.speaker for each in corpus.utterances}
    if absent := [name for name in (*tested, *validating) if name not in present]:
        raise InputError(
            f"The corpus has no speaker {name_some(absent)}, but only {name_some(sorted(present))}"
            ". Correct `speakers.test` and `speakers.validation`."
        )
    if twice := sorted({*tested} & {*validating}):
        raise InputError(f"{name_some(twice)} would both validate and be tested. Choose one.")
    return corpus.with_cuts(
        with_fields(cut, split="test" if each.speaker in tested else "train")
        for cut, each in zip(corpus.cuts, corpus.utterances, strict=True)
    )


def _normalise(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _without_suffix(name: str) -> str:
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in AUDIO_SUFFIXES else name


def _file_names(cut: Cut) -> Iterator[tuple[str, Path]]:
    """Every tail of the cut's path, and `speaker/name` for layouts with folders in between."""
    if found := plain_file(cut):
        file = found[0]
        parts = _normalise(file.as_posix()).split("/")
        tails = {"/".join(parts[first:]) for first in range(len(parts))}
        tails.add(f"{cut.supervisions[0].speaker}/{parts[-1]}")
        for tail in tails | {tail.removesuffix(file.suffix) for tail in tails}:
            yield tail, file


def check_split(corpus: Corpus) -> None:
    """Refuse a measured corpus whose split is incomplete, one-sided, or tests on training audio."""
    utterances = corpus.utterances
    remedy = "Give `corpus.test_list`, or a `split` of train or test for every utterance."
    if unassigned := [each.id for each in utterances if each.split is None]:
        raise InputError(f"No split says whether to test on {name_some(unassigned)}. {remedy}")
    for side in Partition:
        if not any(each.split is side for each in utterances):
            raise InputError(f"The split leaves nothing to {side.name.lower()} on. {remedy}")
    if any(each.audio_digest is None for each in utterances):
        raise InputError("The split cannot be checked yet. Call `measure_corpus` first.")
    refuse_shared_audio(utterances, [each.split for each in utterances])
