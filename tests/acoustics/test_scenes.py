"""Levels, noise and rooms, measured back from what a scene puts out."""

import numpy as np
import pytest
import soundfile
import torch
from scipy.signal import fftconvolve, lfilter, welch

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition, RecordedNoise, SpeechShapedNoise
from lombard.acoustics.room.response import Response
from lombard.acoustics.rooms import Rooms, read_rooms
from lombard.acoustics.scene import Scene
from lombard.errors import InputError
from lombard.features.ratemap import Ratemap, _hilbert_transform

RATE, LENGTHS, GAINS = 16000, [16000, 5000, 9000], [1.0, 2.0, 3.5]


def white(samples, seed=0):
    return torch.randn(samples, generator=torch.Generator().manual_seed(seed))


def batch_of(rows=(0, 1, 2)):
    waveforms = [0.01 * (row + 1) * white(LENGTHS[row], row) for row in rows]
    return SpeechBatch(
        torch.nn.utils.rnn.pad_sequence(waveforms, batch_first=True),
        torch.tensor([LENGTHS[row] for row in rows]),
        tuple(f"u{row}" for row in rows),
        torch.tensor([[0, LENGTHS[row]] for row in rows]),
        torch.tensor([GAINS[row] for row in rows]),
        RATE,
    )


def levels(waveforms):
    rows = zip(waveforms.cpu().double().numpy(), LENGTHS, strict=True)
    return np.array([np.sqrt(np.mean(row[:length] ** 2)) for row, length in rows])


@pytest.fixture(scope="module", params=["shaped", "recorded"])
def noise(request):
    if request.param == "shaped":
        return SpeechShapedNoise.fit([white(RATE)], RATE)
    return RecordedNoise({"shorter than the speech": white(RATE // 2)}, RATE)


@pytest.mark.parametrize(("level", "gains"), [(Level.normalised, [1] * 3), (Level.lombard, GAINS)])
def test_noise_is_fixed_by_plain_speech_so_the_lombard_gain_survives(device, noise, level, gains):
    batch = batch_of().to(device)
    mixture = Scene(level, noise=noise, snr=-6)(batch, Partition.TEST)
    assert levels(mixture.speech) == pytest.approx(0.05 * np.array(gains), rel=1e-5)
    snrs = 20 * np.log10(levels(mixture.speech) / levels(mixture.waveforms - mixture.speech))
    assert snrs == pytest.approx(-6 + 20 * np.log10(gains), abs=0.01)
    assert mixture.speech.equal(Scene(level)(batch, Partition.TEST).waveforms)
    assert (mixture.waveforms[1, LENGTHS[1] :] == 0).all()
    assert mixture.noise[0].view(-1, 400).std(1).min() > 0.07


def test_a_draw_depends_on_seed_epoch_side_and_name_alone(noise):
    def heard(rows=(1,), seed=0, partition=Partition.TRAIN, epoch=0):
        scene = Scene(Level.normalised, noise=noise, snr=0, seed=seed)
        return scene(batch_of(rows), partition, epoch).noise[rows.index(1), : LENGTHS[1]]

    torch.testing.assert_close(heard(rows=(2, 0, 1)), heard())
    for other in (heard(seed=1), heard(epoch=1), heard(partition=Partition.TEST)):
        assert abs(np.corrcoef(other, heard())[0, 1]) < 0.1


def test_the_number_of_threads_changes_no_digit_of_the_frames():
    results, before = [], torch.get_num_threads()
    for threads in (1, 2):
        torch.set_num_threads(threads)
        _hilbert_transform.cache_clear()
        rooms, noise = (
            Rooms([Response(white(3000).numpy(), RATE)], RATE),
            SpeechShapedNoise(torch.ones(9), RATE),
        )
        mixture = Scene(Level.normalised, rooms, noise, snr=0)(batch_of(), Partition.TEST)
        results.append(Ratemap()(mixture.waveforms, mixture.lengths)[0])
    torch.set_num_threads(before)
    assert torch.equal(*results)


def test_training_and_tests_hear_different_halves_of_a_recording():
    time = torch.arange(2 * RATE) / RATE
    halves = torch.cat([torch.sin(2 * torch.pi * hertz * time) for hertz in (500, 3000)])
    scene = Scene(Level.normalised, noise=RecordedNoise({"two tones": halves}, RATE), snr=0)
    for partition, absent in ((Partition.TRAIN, 3000), (Partition.TEST, 500)):
        power = torch.fft.rfft(
            scene(batch_of(), partition).noise[0] * torch.hann_window(RATE)
        ).abs()
        assert power[absent] < 1e-3 * power.max()


def test_speech_shaped_noise_has_the_spectrum_of_the_speech():
    speech = lfilter([1], [1, -1.2, 0.6], white(30 * RATE).numpy())
    noise = SpeechShapedNoise.fit([torch.from_numpy(speech)], RATE)
    (drawn,) = noise.draw(("u",), "", Partition.TRAIN, 30 * RATE, torch.device("cpu")).numpy()
    ours, theirs = (welch(x / x.std(), nperseg=128)[1][1:-1] for x in (drawn, speech))
    assert np.abs(10 * np.log10(ours / theirs)).max() < 0.5


@pytest.mark.parametrize("gap", [slice(None), slice(8000, 12000)])
def test_silent_noise_is_refused_by_name(gap):
    recording = white(RATE)
    recording[gap] = 0
    with pytest.raises(InputError, match=r"fan\.wav is silent"):
        RecordedNoise({"fan.wav": recording}, RATE)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_room_convolves_with_no_delay_and_no_change_of_level(device, sign):
    tail = 0.05 * white(3000) * torch.logspace(0, -3, 3000)
    response = sign * torch.cat([torch.zeros(700), torch.ones(1), tail])
    scene = Scene(Level.recorded, Rooms([Response(response.numpy(), RATE)], RATE))
    found = scene(batch_of().to(device), Partition.TEST).waveforms.cpu()
    for row, dry in enumerate(batch_of().waveforms.numpy()):
        wet = fftconvolve(dry, response[700:].numpy())[: LENGTHS[row]]
        expected = wet * np.linalg.norm(dry) / np.linalg.norm(wet)
        np.testing.assert_allclose(found[row, : LENGTHS[row]], expected, atol=1e-6)


def test_noise_and_rooms_at_another_rate_are_resampled(tmp_path):
    response = np.zeros(4800)
    response[[300, 300 + 2400]] = 1, 0.5
    soundfile.write(tmp_path / "room.wav", response, 48000, "FLOAT")
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(144000) * np.pi / 24), 48000, "FLOAT")
    rooms, hum = (
        Rooms(read_rooms(tmp_path / "room.wav"), RATE),
        RecordedNoise.read(tmp_path / "hum.wav", RATE),
    )
    mixture = Scene(Level.normalised, rooms, hum, snr=0)(batch_of(), Partition.TEST)
    echoes = fftconvolve(mixture.speech[0], batch_of().waveforms[0].flip(0))[RATE - 1 :]
    assert np.argsort(-echoes)[:2].tolist() == [0, 800]
    assert torch.fft.rfft(mixture.noise[0]).abs().argmax() == 1000
