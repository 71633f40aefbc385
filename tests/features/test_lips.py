import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
import torch

from benchmarks.literal_lips import detect_landmarks, literal_cosines, read_frames, write_landmarks
from lombard.corpora.grid import prepare_grid
from lombard.corpora.video_clips import VideoClip
from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.front_end import FrontEnd, Normalisation
from lombard.features.lips.landmarks import face_model, track_landmarks
from lombard.features.lips.region import OUTER_LIPS, TEMPLATE, lip_region
from lombard.features.lips.video import read_video
from lombard.features.streams import Lips, Modality, Streams

RING = np.column_stack([np.cos(np.arange(12) * np.pi / 6), np.sin(np.arange(12) * np.pi / 6)])


@pytest.fixture(scope="module")
def model():
    try:
        return face_model()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def face(real_data):
    return real_data / "grid_as_published" / "s22" / "lbbc2a.mpg"


def film(path, frames, milliseconds=None, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", 25, width=frames[0].shape[1], height=len(frames[0]))
        stream.codec_context.pix_fmt, stream.codec_context.time_base = "gray", Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "gray")
            frame.pts = 40 * index if milliseconds is None else int(milliseconds[index])
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def flat_clip(folder, milliseconds):
    """Each frame is as bright as it is late, and has only its lips marked."""
    frames = [np.full((48, 48), time // 5, np.uint8) for time in milliseconds]
    points = np.full((len(frames), 68, 2), np.nan)
    points[:, OUTER_LIPS] = 24 + RING * [8, 4]
    write_landmarks(folder / "lips.csv", points)
    return VideoClip(film(folder / "flat.mov", frames, milliseconds), folder / "lips.csv")


def test_the_region_undoes_a_planted_pose_and_ignores_one_wild_frame():
    times = np.arange(20) / 25
    face = np.zeros((20, 68, 2))
    face[:, list(TEMPLATE)] = list(TEMPLATE.values())
    openings = np.where(np.arange(20) == 7, 0.3, 0.1)
    centres = np.column_stack([0.1 * times, 1.2 + 0 * times])
    face[:, OUTER_LIPS] = (
        centres[:, None] + RING * np.column_stack([0.4 + 0 * times, openings])[:, None]
    )
    seen = face @ np.array([[50.0, 9], [-7, 60]]) + [180, 120]
    seen[3, list(TEMPLATE)] += 25
    region = lip_region(seen, times)
    assert region.size == pytest.approx([1.2 * 0.8, 1.2 * 0.6])
    assert region.centres == pytest.approx(centres, abs=1e-6)


def test_frames_are_placed_by_their_timestamps(tmp_path):
    mouth = flat_clip(tmp_path, [0, 40, 80, 240, 280, 320, 440, 480, 520]).mouth()
    streams = Streams(
        FrontEnd(normalisation=Normalisation.none), Modality.video, Lips(frame_shift=0.02)
    )
    brightness = streams.join(None, [mouth]).values[:, 0] / 240
    assert len(brightness) == 28
    # Frame i is centred on 20 i + 10 ms, and a picture on 20 ms after its stamp.
    assert brightness[1:-1].numpy() == pytest.approx((20 * np.arange(1, 27) - 10) / 5, abs=0.01)


@pytest.mark.parametrize(("heard", "joined"), [(30, 30), (80, 40)])
def test_sound_and_video_are_cut_to_the_shorter(tmp_path, heard, joined):
    mouth, sound = flat_clip(tmp_path, range(0, 400, 40)).mouth(), torch.randn(heard, 32)
    frames = Streams(modality=Modality.both).join(Frames.of([sound]), [mouth]).values
    assert frames.shape == (joined, 68)
    assert torch.equal(frames[:, :32], sound[:joined])


def test_a_stretch_takes_its_own_frames_and_landmarks(tmp_path):
    clip = flat_clip(tmp_path, range(0, 1200, 40))
    lines = clip.landmarks.read_text().splitlines()
    clip.landmarks.write_text("\n".join([lines[0], *lines[21:]]))
    mouth = VideoClip(clip.path, clip.landmarks, 0.8, 0.2).mouth()
    assert mouth.cosines[:, 0] / 240 == pytest.approx([160, 168, 176, 184, 192])
    assert mouth.times == pytest.approx([0.02, 0.06, 0.1, 0.14, 0.18])
    with pytest.raises(InputError, match=r"no face from 0\.00 to 0\.82 s"):
        clip.mouth()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("\n1,", "\n0,"), "counting from 1"),
        (lambda text: text.replace("\n2,", "\n1,"), "each frame once"),
        (lambda text: text.replace(",32,", ",3200,"), "lie outside"),
        (lambda text: text.replace("x_48", "lip"), "needs a header"),
    ],
)
def test_bad_landmarks_are_named(tmp_path, edit, message):
    clip = flat_clip(tmp_path, range(0, 400, 40))
    clip.landmarks.write_text(edit(clip.landmarks.read_text()))
    with pytest.raises(InputError, match=message):
        clip.mouth()


def test_a_phone_s_video_is_turned_upright(tmp_path):
    upright = np.arange(48 * 32).reshape(48, 32).astype(np.uint8)
    path = film(tmp_path / "phone.mov", [np.rot90(upright)] * 3, rotation=-90)
    assert np.array_equal(read_video(path).frames[0], upright)


def test_damaged_files_are_named(real_data, tmp_path):
    with pytest.raises(InputError, match=r"bbaf2a\.mpg as video: frame \d+ is corrupt"):
        read_video(real_data / "grid_as_published" / "s4" / "bbaf2a.mpg")
    (tmp_path / "empty.mp4").write_bytes(b"")
    with pytest.raises(InputError, match=r"empty\.mp4 as video"):
        read_video(tmp_path / "empty.mp4")


def test_the_features_are_those_of_the_literal_pipeline(model, face, tmp_path):
    frames = read_frames(face)
    points = detect_landmarks(frames)
    write_landmarks(tmp_path / "found.csv", points)
    ours, literal = (
        VideoClip(face, tmp_path / "found.csv").mouth().cosines,
        literal_cosines(frames, points),
    )
    assert np.linalg.norm(ours - literal) < 0.03 * np.linalg.norm(literal - literal.mean(0))
    assert np.abs(track_landmarks(frames, model) - points).mean() < 1


def test_placeholders_and_openface_s_other_columns_change_nothing(model, face, tmp_path):
    points, path = track_landmarks(read_frames(face), model), tmp_path / "found.csv"

    def cosines(changed):
        write_landmarks(path, changed)
        return VideoClip(face, path).mouth().cosines

    whole, gap, scrambled = cosines(points), points.copy(), points.copy()
    lines = path.read_text().splitlines()
    path.write_text("\n".join([lines[0] + ", X_0, X_48", *(line + ", 1, 2" for line in lines[1:])]))
    assert np.array_equal(VideoClip(face, path).mouth().cosines, whole)
    gap[3], gap[5, 36] = 0, -1
    assert np.abs(cosines(gap) - np.delete(whole, 3, 0)).mean() < 0.05 * whole.std(0).mean()
    scrambled[:, :48] = 100
    with pytest.raises(InputError, match="do not lie as those of a face"):
        cosines(scrambled)


def test_grid_as_published_pairs_each_video_with_its_own_sound(real_data, tmp_path):
    published = real_data / "grid_as_published"
    for name in ("s20", "s22"):
        shutil.copytree(published / name, tmp_path / name)
    (tmp_path / "audio_25k" / "s20").mkdir(parents=True)
    shutil.copy(next(published.glob("audio_25k/*/*.wav")), tmp_path / "audio_25k/s20/brbk7n.wav")
    (tmp_path / "s22" / "lbbc3a.mpg").write_bytes(
        (published / "s22/lbbc2a.mpg").read_bytes()[:1500]
    )
    corpus = prepare_grid(tmp_path, video=True)
    assert [each.video.name for each in corpus.utterances] == ["brbk7n.mpg", "lbbc2a.mpg"]
    assert list(corpus.left_out) == ["s22_lbbc3a"]


def test_a_short_gap_is_bridged_and_a_long_one_named(model, face, tmp_path):
    frames = read_frames(face)[:30]
    whole = VideoClip(film(tmp_path / "whole.mov", frames), model).mouth()
    frames[10:13] = [0 * frames[0]] * 3
    bridged = VideoClip(film(tmp_path / "short.mov", frames), model).mouth()
    assert np.array_equal(bridged.times, np.delete(whole.times, [10, 11, 12]))
    assert bridged.cosines[:, 0].min() > 0.9 * whole.cosines[:, 0].min()
    frames[10:20] = [0 * frames[0]] * 10
    with pytest.raises(InputError, match=r"no face from 0\.38 to 0\.82 s"):
        VideoClip(film(tmp_path / "long.mov", frames), model).mouth()
    with pytest.raises(InputError, match="No face is found in"):
        VideoClip(film(tmp_path / "none.mov", frames[10:14]), model).mouth()


def test_a_missing_model_says_where_to_get_one(tmp_path):
    with pytest.raises(InputError, match="shape_predictor_68"):
        face_model(str(tmp_path / "absent.dat"))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")]
)
def test_a_late_stretch_has_the_frames_and_numbers_of_the_whole(tmp_path, name, codec):
    rng = np.random.default_rng(0)
    background = rng.integers(0, 255, (32, 600), np.uint8)
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, 25, {"g": "40"}, width=32, height=32)
        for shift in range(500):
            picture = np.ascontiguousarray(background[:, shift : shift + 32])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    whole = read_video(tmp_path / name)
    for first in (130, 161, 333, 475):
        part = read_video(tmp_path / name, first / 25, 1.0)
        assert part.first == first
        assert np.array_equal(part.frames, whole.frames[first : first + 25])
        assert part.times == pytest.approx(whole.times[:25])
