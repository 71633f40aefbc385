"""Where a corpus's phones lie: by its own alignments, or by monophones trained on the spot."""

from pathlib import Path

import numpy as np
import torch

from lombard.corpora.corpus import Corpus, fields_of
from lombard.corpora.loading import load_waveform
from lombard.corpora.phone_times import TimedPhone, read_phone_times
from lombard.features.front_end import FeatureKind, FrontEnd
from lombard.language.japanese import JAPANESE, segment
from lombard.language.lexicon import load_lexicon
from lombard.models.gmm.tree import Tree
from lombard.models.topology import SILENCE
from lombard.models.vocabulary import Vocabulary
from lombard.study.task import usual_lexicon
from lombard.training.recipe import monophone_states, training_set

_FRONT_END = FrontEnd(kind=FeatureKind.mfcc)


def given_phones(corpus: Corpus) -> dict[str, list[TimedPhone]]:
    """Of the utterances that have a file of them."""
    files = {cut.id: Path(fields_of(cut).get("alignment_file") or "") for cut in corpus.cuts}
    return {name: read_phone_times(path) for name, path in files.items() if path.suffix == ".json"}


def find_phones(corpus: Corpus, lexicon: str | None, encoding: str) -> dict[str, list[TimedPhone]]:
    """One model aligns both styles. Utterances that are too short for their words are absent."""
    source = lexicon or usual_lexicon(corpus, corpus.utterances)
    said = {
        each.id: segment(" ".join(each.words)) if source == JAPANESE else each.words
        for each in corpus.utterances
    }
    words = {word for own in said.values() for word in own}
    vocabulary, frames = Vocabulary.of(load_lexicon(source, words, encoding)), {}
    for cut in corpus.cuts:
        waveform = load_waveform(cut, _FRONT_END.sampling_rate)
        own = _FRONT_END(waveform[None], torch.tensor([len(waveform)])).values
        if 0 < vocabulary.fewest_frames(said[cut.id]) <= len(own):
            frames[cut.id] = own
    if not frames:
        return {}
    names, transcripts = list(frames), [said[name] for name in frames]
    data = training_set(
        vocabulary, transcripts, names, [*frames.values()], layout=_FRONT_END.layout
    )
    tree, found = Tree.monophones(len(vocabulary.phones)), {}
    for member, states in monophone_states(data, torch.device("cpu")).items():
        phones = tree.leaf_phones[states.long()].numpy()
        starts = np.flatnonzero(
            (np.diff(phones, prepend=-1) != 0) | (np.diff(states, prepend=0) < 0)
        )
        times = (np.append(starts, len(phones)) * _FRONT_END.analysis.frame_shift).tolist()
        found[names[member]] = [
            (vocabulary.phones[phone], start, end)
            for phone, start, end in zip(phones[starts], times, times[1:], strict=False)
            if phone != SILENCE
        ]
    return found
