"""OpenCV, with an instruction in place of the import error that servers give."""

from occaware.core.errors import OccawareError

try:
    import cv2
except ImportError as error:
    raise OccawareError(
        f"OpenCV cannot load ({error}); run `apt-get install libgl1 libglib2.0-0`, or "
        "`pip uninstall opencv-python && pip install opencv-python-headless`"
    ) from None

__all__ = ["cv2"]
