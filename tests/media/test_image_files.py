"""Pictures are read as a viewer shows them."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, TiffImagePlugin

from occaware.core.errors import MediaError
from occaware.data.clips import Clip
from occaware.media.folders import list_files
from occaware.media.frame_folders import frame_folders
from occaware.media.images import image_size, read_image, read_pages
from occaware.media.opencv import cv2
from tests.media.recordings import difference


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_fewer_bits_than_the_file_has_room_for(photo, tmp_path, bits, suffix):
    for picture in (photo, photo[..., [1, 1, 1]]):
        stored = picture[..., ::-1] if picture is photo else picture[..., 0]
        cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), stored.astype(np.uint16) << (bits - 8))
        assert np.array_equal(read_image(path), picture)


def test_floats_from_0_to_1(photo, tmp_path):
    Image.fromarray(photo[..., 1] / np.float32(255)).save(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif")[..., 0], photo[..., 1])


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "tif"), ("P", "png")])
def test_what_is_transparent_is_not_seen(photo, tmp_path, mode, suffix):
    rgba = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    rgba[100:, :, 3] = 0
    Image.fromarray(rgba).convert(mode).save(path := tmp_path / f"a.{suffix}")
    assert np.ptp(read_image(path)[100:]) == 0 and read_image(path)[:100].std() > 30
    assert read_image(path, "RGBA")[100:, :, 3].max() == 0


def test_a_phones_heic_is_upright(photo, tmp_path):
    image = Image.fromarray(photo).rotate(90, expand=True)
    image.getexif()[0x0112] = 6
    image.info["exif"] = image.getexif().tobytes()
    pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save(
        path := tmp_path / "a.HEIC", exif=image.info["exif"]
    )
    assert difference(read_image(path), photo) < 6 and image_size(path) == (210, 220)


def test_a_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile under another name, with red and blue exchanged.
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    Image.new("RGB", (16, 16), (200, 100, 50)).save(tmp_path / "a.jpg", icc_profile=profile)
    assert difference(read_image(tmp_path / "a.jpg"), (50, 100, 200)) < 3


def test_a_tiffs_pages_without_its_preview(photo, tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(content := io.BytesIO()) as file:
        for picture, kind in [(photo, 0), (photo[::8, ::8], 1), (photo[:50], 2)]:
            Image.fromarray(picture).save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    (path := tmp_path / "a.tif").write_bytes(content.getvalue())
    assert [len(page) for page in read_pages(path)] == [220, 50]
    assert [frame.seconds for frame in Clip("a", (path,)).frames(10)] == [0, 0.1]


def test_postscript_is_not_run(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(MediaError, match="is not an image"):
        read_image(tmp_path / "a.jpg")


def test_reading_in_threads_leaves_the_warning_filters_alone(photo, tmp_path):
    Image.fromarray(photo).save(path := tmp_path / "a.png")
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        during = list(pool.map(lambda _: read_image(path).any() and list(warnings.filters), range(40)))
    assert during == [before] * 40


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("in/real/1.jpg", "elsewhere/2.jpg", "in/.hidden/3.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    for link, target in [("a", "in/real"), ("linked", "elsewhere"), ("real/loop", "in")]:
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    assert list_files(tmp_path / "in", {".jpg"}) == [tmp_path / "in/linked/2.jpg", tmp_path / "in/real/1.jpg"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("f9 f10 f11 f14 cover", {"d": [0, 1, 2, 5]}),
        ("0 10 20", {"d": [0, 1, 2]}),
        ("cam1_1 cam1_2 cam2_1 cam2_2", {"cam1_#.png": [0, 1], "cam2_#.png": [0, 1]}),
        ("12-00-01_000 12-00-01_500 12-00-02_000", {"d": [0, 1, 2]}),
    ],
)
def test_numbered_frames(tmp_path, names, expected):
    folders = frame_folders(tmp_path / "d" / f"{name}.png" for name in names.split())
    assert {folder.path.name: folder.numbers() for folder in folders} == expected
