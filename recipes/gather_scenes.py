"""Sorts openly licensed pictures into the detector's two folders of scenes, `empty` and `peopled`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from occaware.core.arrays import Array
from occaware.media.images import IMAGE_SUFFIXES, list_files, read_image, shrunk, write_image
from occaware.media.video import read_video

MEASURED_ON = ("classroom", "face-demographics")
MAX_SIDE = 640
FRAMES_PER_CLIP = 5
HANDS = 40


def pictures(sources: argparse.Namespace) -> Iterator[tuple[str, str, Array]]:
    """Each one's name, the name that `scenes_with_people.txt` would list it by, and its RGB pixels."""
    for path in list_files(sources.cid22, {".png"}):
        yield f"cid22-{path.stem}", path.stem, read_image(path)
    for path in list_files(sources.dreambooth / "dataset", IMAGE_SUFFIXES):
        yield f"dreambooth-{path.parent.name}-{path.stem}", path.parent.name, read_image(path)
    hands = list_files(sources.digits / "Dataset", IMAGE_SUFFIXES)
    for path in hands[:: max(1, len(hands) // HANDS)]:
        yield f"digits-{path.parent.name}-{path.stem}", path.stem, read_image(path)
    for path in list_files(sources.intel / "preview", {".gif"}):
        if not path.name.startswith(MEASURED_ON):
            frames = list(read_video(path))
            for frame in frames[2 :: len(frames) // FRAMES_PER_CLIP]:
                yield f"intel-{path.stem}-{frame.number}", path.stem, frame.image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cid22", type=Path, help="the CID22 folder of imazen/codec-corpus")
    parser.add_argument("dreambooth", type=Path, help="a copy of google/dreambooth")
    parser.add_argument("intel", type=Path, help="a copy of intel-iot-devkit/sample-videos")
    parser.add_argument("digits", type=Path, help="a copy of ardamavi/Sign-Language-Digits-Dataset")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    with_people = Path(__file__).with_name("scenes_with_people.txt").read_text().splitlines()
    for name, listed_as, image in pictures(arguments):
        folder = arguments.output / ("peopled" if listed_as in with_people else "empty")
        write_image(folder / f"{name}.jpg", shrunk(image, min(1.0, MAX_SIDE / max(image.shape))))


if __name__ == "__main__":
    main()
