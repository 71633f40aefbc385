"""The speed of lip extraction, on one core: `python -m benchmarks.lips`."""

import tempfile
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image, ImageOps

from benchmarks.literal_lips import detect_landmarks, literal_cosines, read_frames
from benchmarks.measure import Comparison, measure, print_comparisons, real_data
from lombard.corpora.video_clips import VideoClip
from lombard.features.lips.landmarks import face_model

SIZE, LEAST_CORRELATION = (720, 480), 0.9


def _enlarge(source: Path, path: Path) -> Path:
    """As Lombard Grid's videos are: H.264 at 720 x 480."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 25, width=SIZE[0], height=SIZE[1])
        for frame in read_frames(source):
            picture = np.asarray(ImageOps.fit(Image.fromarray(frame), SIZE))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    return path


def _literal(path: Path) -> np.ndarray:
    frames = read_frames(path)
    return literal_cosines(frames, detect_landmarks(frames))


def main() -> int:
    torch.set_num_threads(1)
    sources = [p for p in real_data().glob("grid_as_published/s*/*.mpg") if p.parent.name != "s4"]
    with tempfile.TemporaryDirectory() as folder:
        clips = [_enlarge(source, Path(folder, f"{source.stem}.mov")) for source in sources]
        ours = measure(lambda: [VideoClip(clip, face_model()).mouth().cosines for clip in clips])
        peer = measure(lambda: [_literal(clip) for clip in clips], repeats=1, warm_up=False)
    ours_moving, peer_moving = (
        np.concatenate([own - own.mean(0) for own in side.result]).ravel() for side in (ours, peer)
    )
    correlation = np.corrcoef(ours_moving, peer_moving)[0, 1]
    work = f"Lip DCT of {len(clips)} clips at 720 × 480"
    status = print_comparisons([Comparison(work, ours, "The literal pipeline", peer, 10)])
    print(f"\nLess each clip's mean, the two correlate at {correlation:.3f}.")
    return status | (correlation < LEAST_CORRELATION)


if __name__ == "__main__":
    raise SystemExit(main())
