"""From a clip to its 25 x 12 descriptor, with an occlusion given or found."""

from contextlib import closing, suppress
from dataclasses import asdict, dataclass, fields
from zipfile import BadZipFile

import numpy as np

from occaware.analysis.locator import Locator
from occaware.core.alignment import CHIP_SIZE, Alignment, chip_pixels
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.landmarks import inside
from occaware.data.aligning import locator_weights
from occaware.data.clips import Clip
from occaware.data.occlusion.regions import paint_occlusion
from occaware.media.chips import cut_chip
from occaware.media.opencv import cv2
from occaware.media.progress import map_on_all_cores
from occaware.media.storage import WEIGHTS, atomic_path, cache_folder, digest, file_stamp
from occaware.motion.flow import optical_flow, rigid_mask, without_head_motion
from occaware.motion.lmp import MotionPatterns, skin_mask
from occaware.motion.occlusions import OCCLUSIONS, find_occlusion, unpainted_pixels
from occaware.motion.settings import LMPSettings

MAX_SECONDS = 30
_VERSION = 3  # raise when the descriptors, or the occlusions found, change
_DAMAGED = (BadZipFile, EOFError, KeyError, ValueError)  # what NumPy raises
_RIGID_POINTS = [0, 16, 27, 28, 36, 39, 42, 45]
_HEAD_JUMP = 0.05  # chip units
_WHOLE_CHIP = Alignment.at(chip_pixels(np.zeros(2)), CHIP_SIZE / 2)  # a chip, as an image of itself


@dataclass(frozen=True)
class LevelledClip:
    """Chips put the face at about 120 pixels from ear to ear, the size that LMP's limits assume."""

    frames: Array  # (n, size, size, 3) RGB
    steps: Array  # (n - 1,) time between frames, in frames at the set rate
    points: Array  # (70, 2) pixels, in the first frame
    visibility: Array  # (70,)

    @property
    def occlusion(self) -> str:
        """The one found in the first frame."""
        return find_occlusion(self.frames[0], self.points, self.visibility)


def _follow_head(image: Array, locator: Locator, alignment: Alignment, first_points: Array) -> Alignment:
    """Moves the chip only when the head has jumped: landmarks jitter more than the flow does."""
    face = locator.model.settle([image], alignment[None])[0]
    moved = Alignment.fit(face.landmarks[_RIGID_POINTS], first_points[_RIGID_POINTS])
    return moved if face.fitted and moved.distance(alignment) > _HEAD_JUMP else alignment


def level_clip(clip: Clip, locator: Locator, settings: LMPSettings) -> LevelledClip:
    chips: list[Array] = []
    times: list[float] = []
    try:
        with closing(clip.frames(settings.fps)) as frames:
            for frame in frames:
                if not chips:
                    first = locator.main_face(frame.image, clip.alignment)
                    alignment = Alignment.from_landmarks(first.landmarks)
                    points = alignment.to_chip(first.landmarks)
                    visibility = first.visibility * inside(first.landmarks, *frame.image.shape[1::-1])
                elif settings.remove_head_motion:
                    alignment = _follow_head(frame.image, locator, alignment, points)
                chips.append(cut_chip(frame.image, alignment))
                times.append(frame.seconds)
                if times[-1] - times[0] > MAX_SECONDS:
                    raise MediaError(f"is past the limit of {MAX_SECONDS} s; cut it to one expression")
        if len(chips) < 2:
            raise MediaError("has one frame; motion needs at least two")
    except MediaError as error:
        raise MediaError(f"clip {clip.name}: {error}") from None
    return LevelledClip(
        np.stack(chips),
        (np.diff(times) * settings.fps).clip(0.5),
        chip_pixels(points),
        visibility,
    )


def describe(clip: LevelledClip, occlusion: str, settings: LMPSettings) -> Array:
    """(25, 12) histograms, summed over the clip. The occlusion is painted before any flow is computed."""
    grey = paint_occlusion(
        np.stack([cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in clip.frames]), clip.points, occlusion
    )
    patterns = MotionPatterns(clip.points, grey.shape[1:], settings)
    unpainted = unpainted_pixels(clip.points, occlusion)
    rigid, total = rigid_mask(clip.points, grey.shape[1:]), 0
    if (rigid & unpainted).sum() < rigid.sum() / 3:  # the upper face is hidden
        rigid = skin_mask(clip.points, grey.shape[1:])
    for before, after, step in zip(grey, grey[1:], clip.steps.tolist(), strict=False):
        flow = optical_flow(before, after)
        if settings.remove_head_motion:
            flow = without_head_motion(flow, rigid, unpainted)
        total += step * patterns(flow / step)
    return np.asarray(total)


@dataclass(frozen=True)
class Descriptors:
    """Per occlusion and clip."""

    told: Array  # (occlusions, clips, 25, 12)
    found: Array  # the same, with landmarks and occlusion found on the painted clip
    picked: Array  # (occlusions, clips) index of the occlusion found, or -1 if no face was


def with_frames(clip: LevelledClip, frames: Array, locator: Locator) -> LevelledClip | None:
    """The clip with covered frames, and the landmarks found on those. None if the face is lost."""
    try:
        face = locator.main_face(frames[0], _WHOLE_CHIP)
    except MediaError:
        return None
    return LevelledClip(frames, clip.steps, face.landmarks, face.visibility)


def _describe_every_way(clip: LevelledClip, locator: Locator, settings: LMPSettings) -> dict[str, Array]:
    told = np.array([describe(clip, occlusion, settings) for occlusion in OCCLUSIONS])
    found, picked = np.zeros_like(told), np.full(len(told), -1)
    for i, occlusion in enumerate(OCCLUSIONS):
        if painted := with_frames(clip, paint_occlusion(clip.frames, clip.points, occlusion), locator):
            choice = painted.occlusion
            picked[i], found[i] = OCCLUSIONS.index(choice), describe(painted, choice, settings)
    return {"told": told, "found": found, "picked": picked}


def describe_clips(clips: list[Clip], detector: str, settings: LMPSettings) -> Descriptors:
    """Cached per clip."""
    locator = Locator(detector if any(clip.alignment is None for clip in clips) else "none")
    model = digest((WEIGHTS / "face_parts.onnx").read_bytes())

    def cached(clip: Clip) -> dict[str, Array]:
        stamps = [(str(path.resolve()), file_stamp(path)) for path in clip.files]
        weights = locator_weights(detector) if clip.alignment is None else []
        name = digest(_VERSION, model, detector, asdict(settings), stamps, *weights)
        path = cache_folder("descriptors") / f"{name}.npz"
        with suppress(FileNotFoundError, *_DAMAGED), path.open("rb") as file, np.load(file) as stored:
            return {field.name: stored[field.name] for field in fields(Descriptors)}
        arrays = _describe_every_way(level_clip(clip, locator, settings), locator, settings)
        with atomic_path(path) as partial:
            np.savez(partial, allow_pickle=False, **arrays)
        return arrays

    each = map_on_all_cores(cached, clips, "Describing clips")
    return Descriptors(
        *(np.stack([arrays[name] for arrays in each], 1) for name in ("told", "found", "picked"))
    )


def to_features(histograms: Array) -> Array:
    """The square root keeps one strong motion from drowning the rest in the SVM's distances."""
    return np.asarray(np.sqrt(histograms))
