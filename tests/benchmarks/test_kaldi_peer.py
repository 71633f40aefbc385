"""Real Kaldi on a tiny planted language: each phone is a point, and each speaker scales it."""

import numpy as np
import pytest

from benchmarks.kaldi import decode, kaldi_installed, train
from benchmarks.kaldi.archives import share_out, write_features
from benchmarks.kaldi.programs import Workshop
from lombard.language.grammar import loop_grammar, pattern_grammar

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not kaldi_installed(), reason="no Kaldi: run .ci/install-kaldi"),
]

# A variant, a pronunciation that starts another, homophones, and a phone called `sil`.
LEXICON = {
    "ab": (("a", "b"),),
    "abc": (("a", "b", "c"),),
    "dé": (("d", "sil"), ("a", "sil")),
    "bad": (("b", "a", "d"),),
    "bade": (("b", "a", "d"),),
}
SPOKEN = ("ab", "abc", "dé", "bad")
DIMENSION = 8
POINTS = dict(
    zip(["a", "b", "c", "d", "sil", None], 5 * np.eye(DIMENSION), strict=False),
)


def speak(count, length, seed):
    random = np.random.default_rng(seed)
    features, transcripts, speakers = {}, {}, {}
    for index in range(count):
        name, speaker = f"speaker {index % 3}/take {index}", index % 3
        words = tuple(SPOKEN[choice] for choice in random.integers(len(SPOKEN), size=length))
        variants = [LEXICON[word][random.integers(len(LEXICON[word]))] for word in words]
        phones = [None, *(phone for variant in variants for phone in variant), None]
        durations = random.integers(7, 11, size=len(phones))
        frames = np.repeat([POINTS[phone] for phone in phones], durations, axis=0)
        frames = (frames + random.normal(size=frames.shape)) * (0.9 + 0.1 * speaker)
        # Only the mean normalisation can undo this offset.
        features[name] = (frames + 50 * random.normal(size=DIMENSION)).astype(np.float32)
        transcripts[name], speakers[name] = words, f"speaker {speaker}"
    return features, transcripts, speakers


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    return train(*speak(60, 4, seed=0), LEXICON, folder, leaves=30, gaussians=80, jobs=2)


def test_every_stage_is_accounted_for(system):
    frames = sum(map(len, speak(60, 4, seed=0)[0].values()))
    assert list(system.stages) == ["mono", "triphone", "lda", "sat"]
    assert system.stages["mono"].leaves == 5 * 3 + 5
    assert [stage.aligned_frames for stage in system.stages.values()] == [frames] * 4
    assert system.final.leaves <= 30 < system.final.gaussians <= 80
    assert system.final.log_likelihood > system.stages["lda"].log_likelihood
    assert system.jobs == 2
    assert system.cost.cpu_seconds > 0


@pytest.mark.parametrize("adapt", [True, False])
def test_planted_words_are_recognised(system, adapt):
    features, transcripts, _ = speak(12, 4, seed=1)
    grammar = pattern_grammar(f"({'|'.join(SPOKEN)}) " * 4)
    decoded = decode(system, features, grammar, adapt=adapt)
    assert decoded.hypotheses == transcripts
    assert decoded.adapted == 0


def test_long_utterances_are_adapted_and_homophones_compile(system):
    features, transcripts, _ = speak(3, 40, seed=2)
    decoded = decode(system, features, loop_grammar(LEXICON), jobs=1)
    heard = {
        name: tuple(word.replace("bade", "bad") for word in words)
        for name, words in decoded.hypotheses.items()
    }
    assert heard == transcripts
    assert decoded.adapted == 3


def test_kaldi_reads_the_features_less_their_means(tmp_path):
    features = {"one": np.array([[1, 10, 0], [3, 40, 0]], dtype=np.float32)}
    write_features(tmp_path, share_out([["one"]], features, jobs=2), features)
    Workshop(tmp_path).run("copy-feats ark:raw.0 ark,t:text")
    assert (tmp_path / "text").read_text().split()[2:-1] == ["-1", "-15", "0", "1", "15", "0"]


def test_a_failure_early_in_a_pipeline_is_not_lost(tmp_path):
    with pytest.raises(RuntimeError, match=r"missing\.txt"):
        Workshop(tmp_path).run("fstcompile missing.txt | fstinfo --help")
