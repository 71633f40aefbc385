"""A 20,000-word trigram, a 2,000 x 16 model and noisy test speech: all synthetic, and seeded."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import torch
from torch import Tensor

from lombard.corpora.demo.language import invent_sentences, invent_words
from lombard.corpora.demo.phones import PHONES, Manner
from lombard.corpora.demo.places import street_noise
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.voice import make_voice
from lombard.features.front_end import FrontEnd
from lombard.language.lexicon import Lexicon
from lombard.language.ngram import NgramModel
from lombard.language.ngram_training import train_ngrams
from lombard.models.gmm.splitting import resize
from lombard.models.gmm.system import GmmSystem
from lombard.models.vocabulary import Vocabulary
from lombard.study.configuration import load_settings
from lombard.training.options import ModelOptions
from lombard.training.recipe import train_system, training_set

WORDS, TEXT_SENTENCES, LEAVES, EACH = 20_000, 185_000, 2000, 16
TRAINING_SENTENCES, TEST_SENTENCES, VOICES = 3500, 100, 50
TRAINING_SNR, TEST_SNR = 20.0, 9.0


@dataclass(frozen=True)
class DictationWorkload:
    model: NgramModel
    lexicon: Lexicon
    front_end: FrontEnd
    system: GmmSystem
    sentences: list[list[str]]
    frames: list[Tensor]


def speak(
    sentences: Sequence[Sequence[str]], lexicon: Lexicon, front_end: FrontEnd, snr: float, seed: int
) -> list[Tensor]:
    def one(number: int) -> np.ndarray:
        rng, voice = np.random.default_rng([seed, number]), make_voice(seed, number % VOICES)
        sound = synthesise(sentences[number], voice, False, rng, lexicon).waveform
        return sound + street_noise(len(sound), rng) * sound.std() * 10 ** (-snr / 20)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        sounds = (torch.from_numpy(each).float() for each in pool.map(one, range(len(sentences))))
        return [front_end(each[None], torch.tensor([len(each)])).values for each in sounds]


def dictation_workload() -> DictationWorkload:
    rng = np.random.default_rng(0)
    vowels = [name for name, phone in PHONES.items() if phone.manner is Manner.VOWEL]
    invented = invent_words(WORDS + 500, [p for p in PHONES if p not in vowels], vowels, rng)
    model = train_ngrams(invent_sentences(list(invented), TEXT_SENTENCES, rng), words=WORDS)
    lexicon = {word: invented[word] for word in model.words}
    front_end = load_settings(["+experiment=baseline", "front_end=mfcc_25"]).front_end

    # Words drawn evenly hold more contexts than text does.
    read = [tuple(map(str, row)) for row in rng.choice(model.words, (TRAINING_SENTENCES, 6))]
    frames = speak(read, lexicon, front_end, TRAINING_SNR, seed=0)
    source = training_set(
        Vocabulary.of(lexicon), read, ["all"] * len(read), frames, layout=front_end.layout
    )
    options = ModelOptions(
        transforms=False,
        leaves=LEAVES,
        gaussians=LEAVES * EACH,
        gaussians_per_state=EACH,
        mono_deltas=1,
    )
    # So little speech would otherwise stop the tree short of its size.
    with mock.patch("lombard.models.gmm.tree_building.LEAST_GAIN", 50.0):
        system = train_system(source, options).system
    # States with little speech have fewer Gaussians, which would make the work lighter.
    mixtures = system.hmm.mixtures
    full = resize(mixtures, 1e3 + mixtures.weights, torch.full_like(mixtures.sizes, EACH), 0)
    system = replace(system, hmm=system.hmm._replace(mixtures=full))

    fresh = invent_sentences(list(invented), 2 * TEST_SENTENCES, rng)
    sentences = [each for each in fresh if set(each) <= lexicon.keys()][:TEST_SENTENCES]
    tests = speak(sentences, lexicon, front_end, TEST_SNR, seed=1)
    return DictationWorkload(model, lexicon, front_end, system, sentences, tests)
