"""Clips that run from a neutral face to an expression, as video files or folders of frames."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import MediaError, OccawareError
from occaware.core.facs import EXPRESSIONS
from occaware.core.landmarks import with_pupils
from occaware.data.manifest import clean_paths
from occaware.media.images import IMAGE_SUFFIXES, NotAStill, list_files, read_pages
from occaware.media.tables import read_table
from occaware.media.video import Frame, at_rate, holds_video, is_video, read_video

_SPELLINGS = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "afraid": "fear",
    "happy": "happiness",
    "joy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
}


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    files: tuple[Path, ...]  # one video, or its frames in order
    subject: str = ""
    expression: str = ""
    landmarks: Array | None = None  # of the first frame, where the data set has them

    @property
    def alignment(self) -> Alignment | None:
        return None if self.landmarks is None else Alignment.from_landmarks(with_pupils(self.landmarks[:68]))

    def frames(self, fps: float) -> Generator[Frame]:
        """At most `fps` a second. A folder's frames, or a TIFF's pages, are taken to be at that rate."""
        if not self.files:
            raise MediaError("holds no frames")
        if not is_video(self.files[0]):
            pictures = (page for path in self.files for page in read_pages(path))
            try:
                yield from (Frame(i, i / fps, picture) for i, picture in enumerate(pictures))
                return
            except NotAStill:  # an animation, or a video under a picture's name
                if len(self.files) > 1 or not holds_video(self.files[0]):
                    raise
        yield from read_video(self.files[0], at_rate(fps))


def clip_files(path: Path) -> tuple[Path, ...]:
    return tuple(list_files(path, IMAGE_SUFFIXES, "*")) if path.is_dir() else (path,)


def read_clip_manifest(path: Path) -> list[Clip]:
    table = read_table(path, ["clip"], lambda name: False)
    for column in ("clip", "subject", "expression"):
        if column not in table or table.empty:
            raise OccawareError(f"{path}: needs rows with the columns clip, subject and expression")
        if (empty := table[column].isna()).any():
            raise OccawareError(f"{path}, line {empty.idxmax()}: {column} is missing")
    names, expressions = clean_paths(table["clip"]), table["expression"].str.lower().replace(_SPELLINGS)
    if (wrong := ~expressions.isin(EXPRESSIONS)).any():
        line = wrong.idxmax()
        raise OccawareError(
            f"{path}, line {line}: expression is '{expressions[wrong].iloc[0]}', "
            f"not one of {', '.join(EXPRESSIONS)}"
        )
    if (repeated := names.duplicated()).any():
        raise OccawareError(f"{path}, line {repeated.idxmax()}: {names[repeated].iloc[0]} is listed twice")
    rows = zip(names, table["subject"].str.casefold(), expressions, strict=True)
    return [
        Clip(name, clip_files(path.parent / name), subject, expression) for name, subject, expression in rows
    ]
