"""Sound files with no transcripts, which can be put in a scene but not trained on."""

from pathlib import Path

from lombard.acoustics.sound_files import audio_files
from lombard.corpora.clips import Clip, make_corpus, make_cut, require_files
from lombard.corpora.corpus import CUTS_FILE, Corpus
from lombard.errors import InputError
from lombard.files import absolute


def prepare_recordings(root: Path) -> Corpus:
    """A file, or those under a folder. A subfolder's name is taken for the speaker's."""
    root = absolute(root)
    infos = require_files(audio_files(root))
    for folder in {folder for file in infos for folder in file.parents if root in folder.parents}:
        if (folder / CUTS_FILE).exists():
            raise InputError(f"{folder} is a corpus of its own. Move it out of {root}.")
    names = {file: file.relative_to(root if root.is_dir() else root.parent) for file in infos}
    unique = len({name.with_suffix("") for name in names.values()}) == len(names)
    cuts = []
    for file, name in names.items():
        own = (name.with_suffix("") if unique else name).as_posix()
        speaker = name.parts[0] if len(name.parts) > 1 else own
        cuts.append(make_cut(Clip(own, file, "", speaker), infos[file]))
    return make_corpus(cuts)
