import io
import math

import matplotlib.image
import numpy as np
import pytest
import soundfile
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from lombard.analysis.summary import summarise
from lombard.report.board import log_accuracy, log_example
from lombard.report.build import write_report
from lombard.report.tables import annotate
from tests.report.planted import SNRS, make_info, make_results, write_run

CURVE = "real speech/keyword accuracy against SNR in dB"


def events(folder, run="accuracy/train=plain,test=plain"):
    return EventAccumulator(str(folder / "tensorboard" / run)).Reload()


def points(run, tag):
    return [(point.step, point.value) for point in run.Scalars(tag)]


def log(folder, results, **changes):
    log_accuracy(folder, *annotate(make_info(**changes), summarise(results)))


def test_conditions_overlay_and_a_rerun_replaces_only_its_own_points(tmp_path):
    training = tmp_path / "tensorboard" / "training" / "events.out.tfevents.1"
    training.parent.mkdir(parents=True)
    training.write_text("curves")
    write_run(tmp_path)
    write_report(tmp_path)
    write_report(tmp_path)
    plain, lombard = events(tmp_path), events(tmp_path, "accuracy/train=plain,test=lombard")
    assert plain.Tags()["scalars"] == lombard.Tags()["scalars"]
    assert points(plain, CURVE) == list(zip(SNRS, [100, 97.5, 95, 92.5, 90], strict=True))
    assert points(lombard, CURVE)[0] == (-12, 87.5)
    assert training.read_text() == "curves"


def test_fractional_snrs_get_a_finer_step_and_clean_speech_its_own_tag(tmp_path):
    log(tmp_path, make_results([-7.5, -7.25, 3, math.inf], ["plain"]))
    run = events(tmp_path)
    curve = points(run, "real speech/keyword accuracy against SNR in 0.01 dB")
    assert curve == [(-750, 100), (-725, 97.5), (300, 95)]
    assert points(run, "real speech, final/keyword accuracy, -7.25 dB") == [(0, 97.5)]
    assert points(run, "real speech, final/keyword accuracy, clean") == [(0, 92.5)]


def test_hyperparameters_and_every_tag_say_what_the_data_is(tmp_path):
    log(tmp_path, make_results(synthetic=True), systems=3)
    run = events(tmp_path)
    caution = "synthetic speech, PARTIAL: 1 of 3 systems missing"
    assert [tag.startswith(caution) for tag in run.Tags()["scalars"]] == [True] * 6
    (content,) = run.PluginTagToContent("hparams").values()
    settings = parse_session_start_info_plugin_data(content).hparams
    assert settings["model.gaussians"].number_value == 1500
    assert settings["snrs"].string_value == "[-6, 0]"
    assert settings["data"].string_value == caution


def test_a_condition_is_a_name_and_not_a_path(tmp_path):
    log(tmp_path, make_results([0], ["near/../far"]))
    (run,) = (tmp_path / "tensorboard" / "accuracy").iterdir()
    assert points(EventAccumulator(str(run)).Reload(), CURVE) == [(0, 100)]


@pytest.mark.parametrize(("peak", "logged_peak"), [(0, 0), (0.2, 0.2), (5, 0.9)])
def test_example_audio_keeps_its_level_unless_it_would_clip(tmp_path, peak, logged_peak):
    tone = torch.sin(torch.arange(800) * math.pi / 8)
    for _ in range(2):
        log_example(tmp_path, "plain", -6, peak * tone, torch.zeros(5, 4), 8000, synthetic=True)
    (clip,) = events(tmp_path, "examples/test=plain").Audio("synthetic speech, audio/-6 dB")
    samples, rate = soundfile.read(io.BytesIO(clip.encoded_audio_string))
    assert rate == 8000
    np.testing.assert_allclose(samples, logged_peak * tone, atol=1e-4)


def test_example_ratemaps_have_time_across_and_low_channels_at_the_bottom(tmp_path):
    frames = torch.full((50, 8), -9.0)
    frames[-1, 0] = 1
    for snr in (-6, math.inf):
        log_example(tmp_path, "plain", snr, torch.zeros(80), frames, 8000, synthetic=False)
    run = events(tmp_path, "examples/test=plain")
    assert run.Tags()["images"] == ["real speech, features/-6 dB", "real speech, features/clean"]
    (image,) = run.Images("real speech, features/clean")
    brightness = matplotlib.image.imread(io.BytesIO(image.encoded_image_string))[..., :3].mean(-1)
    assert image.width > image.height
    assert brightness[-1, -1] > 0.8 > 0.1 > brightness[[0, 0, -1], [0, -1, 0]].max()
