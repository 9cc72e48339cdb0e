"""Writing files so that a crash or a full disk never leaves half of one."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from occaware.core.errors import OccawareError

WEIGHTS = Path(__file__).parents[1] / "weights"


def checkpoint_path(name: str | Path) -> Path:
    """A file, or the name of a shipped model such as `compact`."""
    path, shipped = Path(name).expanduser(), WEIGHTS / f"{name}.safetensors"
    if path.is_file():
        return path.resolve()
    if shipped.is_file():
        return shipped
    hint = f"; did you mean {path / 'best.ckpt'}?" if path.is_dir() else ""
    raise OccawareError(f"{name}: no such checkpoint file{hint}")


def cache_folder(*names: str) -> Path:
    """A folder under OCCAWARE_CACHE. It holds licensed faces, so only its owner may read it."""
    root = Path(os.environ.get("OCCAWARE_CACHE") or user_cache_path("occaware")).expanduser()
    root.mkdir(parents=True, exist_ok=True)
    folder = root.resolve()
    for name in names:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a temporary path that replaces `path` once it is written in full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuses to start while another job writes this output. A job that dies lets go of it."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock_file = path.with_name(f".{path.name}.lock")
    try:
        held = FileLock(lock_file).acquire(timeout=0)
    except Timeout:
        raise OccawareError(f"{path}: another job is writing it; give each job its own output") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows does not delete an open file
                lock_file.unlink()


def remove_partial_files(folder: Path) -> None:
    """Clears what a killed writer left. The caller must hold the folder's lock."""
    for path in folder.glob(".partial-*"):
        path.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def digest(*values: Any) -> str:
    """A short, stable name for plain values and bytes."""
    hashed = hashlib.sha256()
    for value in values:
        plain = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
        hashed.update(plain)
    return hashed.hexdigest()[:16]


def file_stamp(path: str | Path) -> tuple[int, int] | None:
    """Size and modification time, which tell a cache that its source changed."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    return status.st_size, status.st_mtime_ns


def require_empty_folder(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise OccawareError(f"{folder}: is not empty; choose a new folder")


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    # By inode, which also catches links and file systems that ignore letter case.
    existing = {(s.st_dev, s.st_ino) for s in (p.stat() for p in outputs if p.exists())}
    for source in inputs if existing else ():
        if source.exists() and (source.stat().st_dev, source.stat().st_ino) in existing:
            raise OccawareError(f"{source} is an input, and would be overwritten; choose another output")


def refuse_replacing(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """An output replaces only an earlier one of its `kind`, such as "a predictions table"."""
    if path.is_dir():
        raise OccawareError(f"{path}: is a folder, not {kind}; choose another output")
    if path.exists() and path.stat().st_size and not is_ours(path):
        raise OccawareError(f"{path}: exists, and is not {kind}; choose another output, or delete it")
