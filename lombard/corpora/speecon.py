"""SPEECON databases: four headerless channels and a SAM label file for each item of a session."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from lombard.acoustics.audio import ByteOrder, Headerless
from lombard.corpora.clips import Clip, make_corpus, make_cut, probe_files
from lombard.corpora.corpus import SYNTHETIC_MARK, Corpus
from lombard.corpora.genders import parse_gender
from lombard.corpora.measure import LONGEST_UTTERANCE
from lombard.corpora.problems import refuse
from lombard.errors import InputError, require_patterns
from lombard.files import DEFAULT_ENCODING, absolute, read_text, visible_files
from lombard.language.text import split_words

FORMAT = Headerless(16000, ByteOrder.little)
_FILE = re.compile(r"S[A-Z](\d{3})(\w{3})\.[A-Z]{2}([0-3O])", re.IGNORECASE)
_NOISES = re.compile(r"\[(?:sta|int|fil|spk)\]", re.IGNORECASE)
_LEXICON = "LEXICON.TBL"
_TEST_SHARE = 4


@dataclass
class SpeeconOptions:
    """Check these against your database's documents. Items and places are regular expressions."""

    channels: list[str] = field(default_factory=lambda: ["close", "lavalier", "medium", "far"])
    # The item codes of each task, of the noise recording and of room measurements.
    tasks: dict[str, str] = field(
        default_factory=lambda: {"isolated": "CI.", "connected": "C[BC].", "commands": r"[Y\d]\d\d"}
    )
    noise_items: str = "N.."
    room_items: str = "_0[1-3]"
    excitation: str | None = None  # What was played in those; by default, what channel 0 heard.
    test_places: str | None = None  # By default, every fourth speaker is tested.

    def __post_init__(self) -> None:
        if len(set(self.channels)) != 4:
            raise InputError("`corpus.speecon.channels` needs four names, for channels 0 to 3.")
        require_patterns(
            (*self.tasks.values(), self.noise_items, self.room_items, self.test_places)
        )


@dataclass
class _Item:
    name: str
    session: str
    code: str
    files: dict[str, Path] = field(default_factory=dict)  # By channel, and O for the label.


def prepare_speecon(
    root: Path, options: SpeeconOptions | None = None, encoding: str = DEFAULT_ENCODING
) -> Corpus:
    """A cut for each channel of each clearly spoken item, with its session's noise and rooms."""
    root, options = absolute(root), options or SpeeconOptions()
    files = list(visible_files(root))
    items = _items(root, files)
    noises, rooms = _measurements(items, options)
    clips, left_out = [], {}
    for item in items:
        if _is(options.noise_items, item) or _is(options.room_items, item):
            continue
        label = read_label(item.files["O"], encoding) if "O" in item.files else None
        text = _NOISES.sub(" ", label.get("LBO", "")) if label else ""
        channels = sorted(set(item.files) - {"O"})
        if reason := _fault(label, text, channels):
            left_out[item.name] = reason
            continue
        assert label is not None
        task = next((name for name, codes in options.tasks.items() if _is(codes, item)), "other")
        for channel in channels:
            fields = {
                "session": item.session,
                "pair": item.name,
                "channel_name": options.channels[int(channel)],
                "task": task,
                "place": label.get("SCC"),
                "age": label.get("AGE"),
                "accent": label.get("ACC"),
                "byte_order": FORMAT.byte_order.name,
                "noise_file": noises.get((item.session, channel)),
                "room_recordings": rooms.get((item.session, channel)),
                "synthetic": (root / SYNTHETIC_MARK).exists() or None,
            }
            speaker, gender = label.get("SCD") or item.session, parse_gender(label.get("SEX", ""))
            words = " ".join(text.split())
            clips.append(
                Clip(
                    f"{item.name}_{channel}",
                    item.files[channel],
                    words,
                    speaker,
                    gender or None,
                    fields=fields,
                )
            )
    tested, infos, cuts = (
        _test_speakers(clips, options),
        probe_files((c.path for c in clips), FORMAT),
        [],
    )
    for clip in clips:
        if isinstance(info := infos[clip.path], InputError):
            left_out[clip.id] = str(info)
        elif info.duration > LONGEST_UTTERANCE:
            left_out[clip.id] = f"it lasts over {LONGEST_UTTERANCE:g} s"
        else:
            cuts.append(
                make_cut(
                    clip.with_fields(split="test" if clip.speaker in tested else "train"), info
                )
            )
    lexicon = next((str(file) for file in files if file.name.upper() == _LEXICON), None)
    return make_corpus(cuts, left_out, lexicon)


def read_label(path: Path, encoding: str) -> dict[str, str]:
    """The values of a SAM label file by key. `LBO` holds just the transcript."""
    lines: list[list[str]] = []
    for line in read_text(path, encoding).split("\n"):
        key, _, value = (part.strip() for part in line.partition(":"))
        if key == "EXT" and lines:
            lines[-1][1] += f" {value}"
        elif key:
            lines.append([key, value])
    transcripts = [value.split(",", 3) for key, value in lines if key == "LBO"]
    if any(len(parts) < 4 for parts in transcripts):
        raise InputError(f"{path}: its LBO line has no transcript after a third comma. Restore it.")
    return {key: value for key, value in lines} | {"LBO": " ".join(p[3] for p in transcripts)}  # noqa: C416


def _fault(label: dict[str, str] | None, text: str, channels: list[str]) -> str | None:
    if label is None or not channels:
        return "it has no label file" if label is None else "it has no audio"
    if "*" in text or "~" in text:
        return "a word is mispronounced, unintelligible or cut off"
    words = split_words(text)
    if not words or {"noise_rec", "silence_word"} & set(words):
        return "nothing is said in it"
    return None


def _is(codes: str, item: _Item) -> bool:
    return bool(re.fullmatch(codes, item.code, re.IGNORECASE))


def _items(root: Path, files: list[Path]) -> list[_Item]:
    items: dict[str, _Item] = {}
    repeats = []
    for file in files:
        if match := _FILE.fullmatch(file.name):
            name, (_, code, channel) = file.stem.upper(), (part.upper() for part in match.groups())
            item = items.setdefault(name, _Item(name, name[:5], code))
            if item.files.setdefault(channel, file) != file:
                repeats.append(f"{item.files[channel]} and {file}")
    refuse("Some items are there twice", repeats, "Set `corpus.root` to one database.")
    if not items:
        raise InputError(
            f"{root} holds no SPEECON files, such as BLOCK00/SES000/SA000CB1.CS0. Set "
            "`corpus.root` to the database's folder."
        )
    return sorted(items.values(), key=lambda item: item.name)


def _measurements(
    items: list[_Item], options: SpeeconOptions
) -> tuple[dict[tuple[str, str], str], dict[tuple[str, str], list[list[str]]]]:
    """By session and channel: the noise recording, and what was played and recorded in the room."""
    noises: dict[tuple[str, str], str] = {}
    rooms = defaultdict(list)
    for item in items:
        played = absolute(options.excitation) if options.excitation else item.files.get("0")
        for channel, file in item.files.items():
            if _is(options.noise_items, item):
                noises.setdefault((item.session, channel), str(file))
            elif _is(options.room_items, item) and played not in (None, file):
                rooms[item.session, channel].append([str(played), str(file)])
    return noises, rooms


def _test_speakers(clips: list[Clip], options: SpeeconOptions) -> set[str]:
    """A speaker with any session in a test place is never trained on."""
    if options.test_places is None:
        return set(sorted({clip.speaker for clip in clips})[_TEST_SHARE - 1 :: _TEST_SHARE])
    places = re.compile(options.test_places, re.IGNORECASE)
    return {clip.speaker for clip in clips if places.search(clip.fields["place"] or "")}
