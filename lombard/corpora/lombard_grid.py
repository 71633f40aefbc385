"""The Audio-Visual Lombard Grid corpus (Alghamdi, Maddock, Marxer, Barker and Brown, 2018)."""

import json
import logging
import re
from collections.abc import Collection, Iterator
from enum import Enum
from pathlib import Path

from lombard.corpora.clips import Clip, make_corpus, make_cut, require_files
from lombard.corpora.corpus import SYNTHETIC_MARK, Corpus, Style
from lombard.corpora.genders import read_genders
from lombard.corpora.grid import GRID_CODE
from lombard.errors import InputError, name_some
from lombard.files import DEFAULT_ENCODING, absolute, read_text, visible_files
from lombard.language.grid import grid_words
from lombard.units import Decibels

logger = logging.getLogger(__name__)

FOLDER = "lombardgrid"
SPEAKERS = tuple(f"s{number}" for number in range(2, 56))
STYLES = {"p": Style.plain, "l": Style.lombard}
INDUCING_NOISE_LEVEL: Decibels = 80.0
NAME = re.compile(
    r"(?P<prompted>(?P<speaker>s\d+)_(?P<style>[lp])_(?P<prompt>[a-z0-9]+))(_WRONG_(?P<spoken>.+))?"
)
MISLABELLED = "s14_1_50_15_r_prwr3a"
UNDECODABLE_VIDEOS = {"s32_l_pwip9p", "s32_p_bwwj2n", "s33_l_pwajza", "s33_p_sgwq2s"}
# The metadata has only the second of s31's two sessions. Exactly one session's worth of that
# speaker's recordings (20 Lombard, 30 plain) has no row, so those are the first.
UNLISTED_SPEAKER, UNLISTED_SESSION, UNLISTED_RECORDINGS = "s31", "1", 50
MISSING = "missing from this copy"


class View(Enum):
    front = "front"
    side = "side"


def corpus_folder(root: Path) -> Path:
    """The folder that holds `audio/` and `json/`, given it or a folder up to two above it."""
    root = absolute(root)
    if not any((root / part).is_dir() for part in (FOLDER, "audio", "json")):
        nested = [*root.glob(f"[!._]*/{FOLDER}/json"), *root.glob("[!._]*/json")]
        if len(nested) == 1 and (nested[0].parent / "audio").is_dir():
            return nested[0].parent
    is_itself = root.name == FOLDER or any((root / part).is_dir() for part in ("audio", "json"))
    return root if is_itself and not (root / FOLDER).is_dir() else root / FOLDER


def prepare_lombard_grid(
    root: Path,
    genders: Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    view: View = View.front,
) -> Corpus:
    """Read the corpus: 5,371 cuts when it is whole. `genders` is a table of speaker and gender."""
    folder = corpus_folder(root)
    files = {path.stem: path for path in visible_files(folder / "audio") if path.suffix == ".wav"}
    if not files:
        raise InputError(f"There is no Lombard Grid audio in {folder / 'audio'}. {_remedy(root)}")
    synthetic = any((place / SYNTHETIC_MARK).is_file() for place in (folder, absolute(root)))
    names = {stem: match for stem in files if (match := NAME.fullmatch(stem))}
    sessions = _read_sessions(folder / "json", root)

    present = {name["prompted"] for name in names.values()}
    left_out = {stem: reason for stem in files if (reason := _known_fault(stem))}
    missing = dict.fromkeys(sessions.keys() - present, f"named in the metadata, but {MISSING}")
    if not synthetic:
        missing.update(_missing_without_metadata(present, sessions))
    if missing:
        logger.warning(
            "This copy of Lombard Grid is incomplete, so its results are not those of the whole "
            "corpus. It lacks %s. %s",
            name_some(sorted(missing)),
            _remedy(root),
        )

    kept = {stem: name for stem, name in names.items() if stem not in left_out}
    if not kept:
        raise InputError(f"Nothing in {folder / 'audio'} is a usable recording. {_remedy(root)}")
    unlisted = [stem for stem, name in kept.items() if name["prompted"] not in sessions]
    first_session = [stem for stem in unlisted if kept[stem]["speaker"] == UNLISTED_SPEAKER]
    if len(unlisted) > min(len(first_session), UNLISTED_RECORDINGS):
        raise InputError(
            f"The metadata in {folder / 'json'} gives no recording session for "
            f"{name_some(sorted({*unlisted} - {*first_session}) or unlisted)}, "
            f"and the Lombard gain depends on it. {_remedy(root)}"
        )
    speakers = sorted({name["speaker"] for name in kept.values()})
    gender_of = {} if genders is None else read_genders(genders, speakers, encoding)
    videos = _files_by_stem(folder / view.name, ".mov")
    alignments = _files_by_stem(folder / "alignment", ".json")

    def clip(stem: str, name: re.Match[str]) -> Clip:
        code, style = name["spoken"] or name["prompt"], STYLES[name["style"]]
        # A misread recording's alignment is filed under what was said, unless that name is taken.
        as_spoken = f"{name['speaker']}_{name['style']}_{code}"
        alignment = alignments.get(stem if stem in alignments or as_spoken in files else as_spoken)
        fields = {
            "style": style.value,
            "session": sessions.get(name["prompted"], UNLISTED_SESSION),
            "pair": code,
            "noise_level": INDUCING_NOISE_LEVEL if style is Style.lombard else None,
            "video_file": None
            if view is View.front and stem in UNDECODABLE_VIDEOS
            else videos.get(stem),
            "alignment_file": alignment,
            "synthetic": synthetic or None,
        }
        text, speaker = " ".join(grid_words(code)), name["speaker"]
        return Clip(stem, files[stem], text, speaker, gender_of.get(speaker), fields=fields)

    infos = require_files(files[stem] for stem in kept)
    cuts = (make_cut(clip(stem, name), infos[files[stem]]) for stem, name in kept.items())
    return make_corpus(cuts, left_out | missing)


def _remedy(root: Path) -> str:
    return (
        "Check `corpus.root`, or fetch the corpus with `corpus.download=true` or "
        f"`lombard prepare lombard_grid {root} OUT --download`."
    )


def _files_by_stem(folder: Path, suffix: str) -> dict[str, str]:
    return {path.stem: str(path) for path in visible_files(folder) if path.suffix == suffix}


def _known_fault(stem: str) -> str | None:
    if stem == MISLABELLED:
        return "its name gives no style, and its metadata contradicts its level"
    if not (name := NAME.fullmatch(stem)):
        return "not named like a Lombard Grid recording"
    if not GRID_CODE.fullmatch(name["spoken"] or name["prompt"]):
        return "misread or distorted: what was said is not a Grid sentence"
    return None


def _read_sessions(folder: Path, root: Path) -> dict[str, str]:
    """The recording session of each `<speaker>_<style>_<prompt>`.

    `BLOCK` is the session (1 or 2). What the paper calls a block, ten sentences in one style,
    is `INDEX`.
    """
    sessions = {}
    for path in visible_files(folder):
        if path.suffix != ".json":
            continue
        try:
            for row in json.loads(read_text(path)):
                sessions[f"{row['SPKR']}_{row['COND']}_{row['UTTERANCE']}"] = str(row["BLOCK"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not Lombard Grid metadata ({error!r}). {_remedy(root)}"
            ) from error
    if not sessions:
        raise InputError(f"There is no Lombard Grid metadata in {folder}. {_remedy(root)}")
    return sessions


def _missing_without_metadata(
    present: Collection[str], listed: Collection[str]
) -> Iterator[tuple[str, str]]:
    """What the published corpus has, and neither this copy's audio nor its metadata shows."""
    speakers = {name.partition("_")[0] for name in (*present, *listed)}
    for speaker in set(SPEAKERS) - speakers:
        yield speaker, f"the whole speaker is {MISSING}"
    found = sum(name.startswith(f"{UNLISTED_SPEAKER}_") and name not in listed for name in present)
    if UNLISTED_SPEAKER in speakers and found < UNLISTED_RECORDINGS:
        yield (
            f"{UNLISTED_SPEAKER}, session {UNLISTED_SESSION}",
            f"{UNLISTED_RECORDINGS - found} of its {UNLISTED_RECORDINGS} recordings are {MISSING}",
        )
