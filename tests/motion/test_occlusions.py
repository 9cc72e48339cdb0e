import numpy as np
import pytest

from occaware.analysis.locator import Locator
from occaware.core.alignment import Alignment, chip_pixels
from occaware.data.clips import Clip
from occaware.data.occlusion.regions import paint_occlusion
from occaware.media.chips import cut_chip
from occaware.motion.descriptors import LevelledClip, level_clip, with_frames
from occaware.motion.occlusions import OCCLUSIONS, find_occlusion, unpainted_pixels
from tests.motion.test_motion import LMP


@pytest.fixture(scope="module")
def locator():
    return Locator("yunet")


@pytest.fixture(scope="module")
def clip(locator, photo):
    face = locator.main_face(photo)
    place = Alignment.from_landmarks(face.landmarks)
    points = chip_pixels(place.to_chip(face.landmarks))
    return LevelledClip(cut_chip(photo, place)[None], np.ones(0), points, face.visibility)


def covered(clip, occlusion, cover):
    bare = unpainted_pixels(clip.points, occlusion)[..., None]
    return np.where(bare, clip.frames, cover).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("occlusion", OCCLUSIONS)
@pytest.mark.parametrize("colour", [(128, 128, 128), (60, 110, 200)])
def test_a_plain_cover_is_found_though_every_landmark_looks_visible(clip, occlusion, colour):
    cover = np.random.default_rng(0).normal(colour, 4, clip.frames.shape)
    assert find_occlusion(covered(clip, occlusion, cover)[0], clip.points, np.ones(70)) == occlusion


@pytest.mark.parametrize("gain", [0.0, 0.1, 1.6, 3.0])
def test_dark_or_overexposed_skin_is_no_cover(clip, gain):
    chip = (clip.frames[0] * gain).clip(0, 255).astype(np.uint8)
    assert find_occlusion(chip, clip.points, np.ones(70)) == "none"


def test_a_patterned_cover_is_found_by_its_hidden_landmarks(clip, locator):
    stripes = np.where(np.arange(160) // 8 % 2, 60, 200)[:, None]
    assert with_frames(clip, covered(clip, "lower_face", stripes), locator).occlusion == "lower_face"


def test_each_occlusion_is_found_on_real_faces(real_data, locator):
    photos = sorted(real_data.glob("london/*neutral.jpg"))[::5]
    clips = [level_clip(Clip("", (path, path)), locator, LMP) for path in photos]
    for occlusion in OCCLUSIONS:
        painted = (with_frames(c, paint_occlusion(c.frames, c.points, occlusion), locator) for c in clips)
        assert {c.occlusion for c in painted} == {occlusion}
