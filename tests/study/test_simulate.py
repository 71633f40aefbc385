"""`lombard simulate` and `lombard room`, as a user calls them."""

import json

import lhotse
import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

from benchmarks.kaldi.programs import Workshop, kaldi_installed
from lombard.acoustics.snr import segmental_snr
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.voice import make_voice
from lombard.corpora.manifest import prepare_manifest
from lombard.study.configuration import load_conditions
from tests.study.conftest import exit_status as lombard

RATE = 16000


def room(seed):
    tail = np.random.default_rng(seed).standard_normal(8000) * np.logspace(-1.3, -5.3, 8000)
    return np.concatenate([np.zeros(50), [0.9], tail])


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """24 utterances by four speakers in two sessions, eight rooms and a noise."""
    folder, rows = tmp_path_factory.mktemp("my place"), []
    for name in ("speech", "rooms"):
        (folder / name).mkdir()
    for n in range(24):
        voice, rng = make_voice(0, n % 4), np.random.default_rng(n)
        spoken = synthesise(["set", "blue", "now"], voice, False, rng).waveform
        soundfile.write(folder / f"speech/{n}.wav", np.pad(20 * spoken, 4000), RATE, "FLOAT")
        rows.append((f"speech/{n}.wav", "set blue now", f"talker {n % 4}", n // 12, "f"))
    columns = ["file", "text", "speaker", "session", "gender"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "speech.csv", index=False)
    for n in range(8):
        soundfile.write(folder / f"rooms/{n}.wav", room(n), RATE, "FLOAT")
    noise = np.random.default_rng(0).standard_normal(20 * RATE) * np.linspace(0.01, 0.1, 20 * RATE)
    soundfile.write(folder / "noise.wav", noise, RATE, "FLOAT")
    return folder


def simulate(place, out, *options):
    assert lombard("simulate", place / "speech.csv", out, *options) == 0
    return pd.read_csv(out / "draws.csv", dtype={"utterance": str}).set_index("utterance")


def audio(folder, name):
    return torch.from_numpy(soundfile.read(folder / f"{name}.wav", dtype="float32")[0])


def measured_snrs(noisy, quiet):
    snrs = []
    for n in range(24):
        speech = audio(quiet, n)[None]
        lengths = torch.tensor([speech.shape[1]])
        snrs.append(float(segmental_snr(speech, audio(noisy, n) - speech, lengths, RATE)))
    return np.array(snrs)


def test_the_corpus_has_the_snr_statistics_and_the_speech_its_energy(place, tmp_path):
    rooms = ("--rooms", place / "rooms")
    simulate(place, tmp_path / "quiet", *rooms)
    draws = simulate(
        place,
        tmp_path / "noisy",
        *rooms,
        "--noise",
        place / "noise.wav",
        "--snr",
        12,
        "--spread",
        4,
    )
    snrs = measured_snrs(tmp_path / "noisy/audio", tmp_path / "quiet/audio")
    assert (snrs.mean(), snrs.std()) == pytest.approx((12, 4), abs=0.01)
    assert snrs == pytest.approx(draws["snr_dba"][list(map(str, range(24)))], abs=0.01)
    for n in range(24):
        dry, wet = audio(place / "speech", n), audio(tmp_path / "quiet/audio", n)
        assert float(wet.norm() / dry.norm()) == pytest.approx(1, abs=1e-4)
        assert float((wet - dry).norm() / dry.norm()) > 0.1


def test_the_recorded_draws_give_the_audio_again(place, tmp_path):
    draws = simulate(
        place, tmp_path, "--rooms", place / "rooms", "--noise", place / "noise.wav", "--snr", 5
    )
    noise = soundfile.read(place / "noise.wav")[0]
    name, own = next(draws[(draws["noise_start"] > 0.1) & (draws["noise_start"] < 7)].iterrows())
    dry, mixed = audio(place / "speech", name).numpy(), audio(tmp_path / "audio", name).numpy()
    wet = np.convolve(dry, soundfile.read(own["room"])[0])[50:][: len(dry)]
    parts = np.stack(
        [wet, noise[round(own["noise_start"] * RATE) :][: len(dry)], np.ones(len(dry))], 1
    )
    assert np.linalg.lstsq(parts, mixed)[1][0] < 1e-8 * (mixed**2).sum()
    cut = lhotse.load_manifest(tmp_path / "cuts.jsonl.gz")[name]
    assert np.array_equal(cut.load_audio()[0], mixed)
    assert (cut.simulation["room"], cut.supervisions[0].text) == (own["room"], "set blue now")


@pytest.mark.parametrize(("per", "groups"), [("speaker", 4), ("session", 8), ("utterance", 24)])
def test_a_room_is_drawn_for_each_speaker_session_or_utterance(place, tmp_path, per, groups):
    draws = simulate(
        place, tmp_path, "--rooms", place / "rooms/0.wav", "--synthetic", 40, "--per", per
    )
    numbers = draws.index.astype(int)
    keys = {
        "speaker": numbers % 4,
        "session": numbers % 4 + numbers // 12 * 4,
        "utterance": numbers,
    }
    assert draws.groupby(keys[per])["room"].nunique().max() == 1
    assert groups / 2 < draws["room"].nunique() <= groups


def test_statistics_are_fitted_from_target_recordings_in_steady_noise(place, tmp_path):
    noise = ("--noise", "speech_shaped")
    simulate(place, tmp_path / "target", *noise, "--snr", 15, "--spread", 3, "--seed", 5)
    simulate(place, tmp_path / "adapted", *noise, "--snr", tmp_path / "target/audio")
    snrs = measured_snrs(tmp_path / "adapted/audio", place / "speech")
    assert (snrs.mean(), snrs.std()) == pytest.approx((15, 3), abs=0.5)


def test_a_mix_has_its_proportions(place, tmp_path):
    (tmp_path / "mix.yaml").write_text(
        "close: {}\nmedium: {rooms: {}}\nfar: {rooms: {}, noise: {snr: 12}}\n"
        "all: {mix: {close: 2, medium: 1, far: 1}}\n"
    )
    draws = simulate(
        place, tmp_path / "out", "--conditions", tmp_path / "mix.yaml", "--rooms", place / "rooms"
    )
    assert draws["condition"].value_counts().to_dict() == {"close": 12, "medium": 6, "far": 6}
    name = draws[draws["condition"] == "close"].index[0]
    assert audio(tmp_path / "out/audio", name).equal(audio(place / "speech", name))


def test_a_kaldi_directory_is_sorted_and_does_not_clip(place, tmp_path):
    options = ("--noise", place / "noise.wav", "--snr", -10)
    simulate(place, tmp_path / "float", *options)
    (gain,) = simulate(place, tmp_path / "kaldi", *options, "--format", "kaldi")["gain"].unique()
    assert gain < 0.9
    assert audio(tmp_path / "kaldi/audio", 3).tolist() == pytest.approx(
        (gain * audio(tmp_path / "float/audio", 3)).tolist(), abs=1e-4
    )
    pairs = [line.split() for line in (tmp_path / "kaldi/utt2spk").read_text().splitlines()]
    assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
    (tmp_path / "kaldi/cuts.jsonl.gz").unlink()
    assert len(prepare_manifest(tmp_path / "kaldi", "utf-8", False).cuts) == 24
    if kaldi_installed():
        printed = Workshop(tmp_path / "kaldi").run("wav-to-duration scp:wav.scp ark,t:durations")
        assert "24 audio files" in printed


def test_nothing_is_replaced_unasked_and_a_source_never(place, tmp_path, capsys):
    simulate(place, tmp_path, "--snr", 5)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert lombard("simulate", place / "speech.csv", tmp_path, "--snr", 9) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert lombard("simulate", tmp_path, tmp_path, "--snr", 9, "--overwrite") == 2
    assert "its own source" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert set(simulate(place, tmp_path, "--snr", 9, "--overwrite")["snr_dba"]) == {9}


def test_another_corpus_in_the_folder_is_never_replaced(place, tmp_path, capsys):
    (tmp_path / "text").write_text("mine")
    assert lombard("simulate", place / "speech.csv", tmp_path, "--snr", 9, "--overwrite") == 2
    assert "another corpus" in capsys.readouterr().err
    assert (tmp_path / "text").read_text() == "mine"


def test_bare_sound_files_can_be_simulated_at_another_rate(place, tmp_path):
    assert lombard("simulate", place / "speech", tmp_path, "--snr", 5, "--rate", 11000) == 0
    assert soundfile.info(tmp_path / "audio/7.wav").samplerate == 11000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("far: {romos: {}}", "romos"),
        ("far: {noise: {spread: 3}}", "needs an `snr` or a `level`"),
        ("far: {mix: {near: 1}}", "not a condition"),
        ("far: {channel: desk}", "channel `desk`"),
        ("far: {noise: {snr: 5, source: session}}", "no noise recording"),
        ("far: {noise: {level: 60}}", "calibration"),
        ("a: {speaker: '.*[01]'}\nb: {speaker: '.*[23]'}\nc: {mix: {a: 1, b: 1}}", "share only 0"),
        ("a: {}\nb: {mix: {a: 1}, level: normalised}", "from its parts"),
        ("far: {noise: {snr: true}}", "Give decibels"),
        ("far: [", "as conditions"),
        ("- far", "as conditions"),
    ],
)
def test_a_bad_condition_is_named(place, tmp_path, capsys, text, message):
    (tmp_path / "c.yaml").write_text(text)
    assert (
        lombard(
            "simulate", place / "speech.csv", tmp_path / "o", "--conditions", tmp_path / "c.yaml"
        )
        == 2
    )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_a_room_is_excited_identified_measured_and_imitated(tmp_path, capsys):
    played, recorded, found = (tmp_path / f"{name}.wav" for name in ("played", "recorded", "found"))
    assert lombard("room", "excite", "sweep", played, "--rate", RATE, "--seconds", 3) == 0
    assert lombard("room", "excite", "mls", played) == 2
    heard = np.convolve(soundfile.read(played)[0], room(0)) / 4
    heard = np.pad(heard, 9000) + 1e-5 * np.random.default_rng(0).standard_normal(
        len(heard) + 18000
    )
    soundfile.write(recorded, heard, RATE, "PCM_24")
    assert lombard("room", "identify", played, recorded, found) == 0
    assert lombard("room", "synthesize", found, tmp_path / "like", "--count", 3) == 0
    assert lombard("room", "measure", found, "--plot", tmp_path / "decay.svg") == 0
    assert "broadband" in capsys.readouterr().out
    assert "T30 0.3" in (tmp_path / "decay.svg").read_text()
    for response in (found, tmp_path / "like/synthetic_003.wav"):
        assert lombard("room", "measure", response, "--json") == 0
        assert json.loads(capsys.readouterr().out)["t30"] == pytest.approx(0.375, rel=0.05)


def test_a_quoted_snr_is_a_number(tmp_path):
    (tmp_path / "c.yaml").write_text("far: {noise: {snr: '12.5'}}")
    assert load_conditions(tmp_path / "c.yaml")["far"].noise.snr == 12.5
