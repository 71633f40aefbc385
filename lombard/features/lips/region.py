"""Where the lips are, once the head's pose is taken out: Marxer et al. (2018), section 6.2.1."""

from typing import NamedTuple

import numpy as np
from PIL import Image

OUTER_LIPS = list(range(48, 60))
# An average face seen from the front. The eyes' centres are at (±0.5, 0), and y runs down.
TEMPLATE = {
    27: (0.0, -0.05),
    28: (0.0, 0.15),
    29: (0.0, 0.35),
    30: (0.0, 0.56),
    31: (-0.23, 0.73),
    32: (-0.12, 0.77),
    33: (0.0, 0.8),
    34: (0.12, 0.77),
    35: (0.23, 0.73),
    36: (-0.7, 0.0),
    39: (-0.29, 0.03),
    42: (0.29, 0.03),
    45: (0.7, 0.0),
}
_TEMPLATE_MOUTH = 0.85  # The diagonal of its lips' box.
_CONTEXT = 1.2
_MOST_MISFIT = 0.15


class Region(NamedTuple):
    """In the template's space."""

    pose: np.ndarray  # (3, 2): a pixel (x, y, 1) times this is its place in that space.
    centres: np.ndarray  # (F, 2)
    size: np.ndarray  # Width and height.


def lip_region(points: np.ndarray, times: np.ndarray) -> Region:
    """From landmarks (F, 68, 2). Without eyes and nose, as in profile, only scale is set."""
    lips, stable = points[:, OUTER_LIPS], points[:, list(TEMPLATE)]
    stable = stable[np.isfinite(stable).all((1, 2))]
    if 2 * len(stable) < len(points):
        diagonal = np.median(np.linalg.norm(np.ptp(lips, axis=1), axis=1))
        pose = np.eye(3, 2) * _TEMPLATE_MOUTH / diagonal
    else:
        pose = _typical_pose(stable)
    lips = lips @ pose[:2] + pose[2]
    low, high = lips.min(1), lips.max(1)
    slope, intercept = np.polyfit(times, (low + high) / 2, 1)
    return Region(pose, np.outer(times, slope) + intercept, _CONTEXT * (high - low).max(0))


def _typical_pose(stable: np.ndarray) -> np.ndarray:
    """Of each frame's least-squares map, the nearest to their mean, by where it puts the face."""
    homogeneous = np.concatenate([stable, np.ones_like(stable[..., :1])], axis=2)
    poses = np.linalg.pinv(homogeneous) @ np.array(list(TEMPLATE.values()))
    shifts = homogeneous.mean(0) @ (poses - poses.mean(0))
    chosen = np.square(shifts).sum((1, 2)).argmin()
    misfit = homogeneous[chosen] @ poses[chosen] - list(TEMPLATE.values())
    if np.sqrt(np.square(misfit).sum(1).mean()) > _MOST_MISFIT:
        raise ValueError("its eyes and nose do not lie as those of a face seen from the front")
    return poses[chosen]


def crop(frames: list[np.ndarray], region: Region, shape: tuple[int, int]) -> np.ndarray:
    """The region of each frame as (F, height, width) uint8, warped and resized in one step."""
    back = np.linalg.inv(region.pose[:2])
    (a, d), (b, e) = back * (region.size / shape[::-1])[:, None]
    # Pillow puts a pixel's centre at +0.5, and landmarks at +0.
    corners = (region.centres - region.size / 2 - region.pose[2]) @ back + 0.5
    return np.array(
        [
            Image.fromarray(frame).transform(
                shape[::-1], Image.Transform.AFFINE, (a, b, c, d, e, f), Image.Resampling.BILINEAR
            )
            for frame, (c, f) in zip(frames, corners, strict=True)
        ]
    )
