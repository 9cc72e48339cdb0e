"""Action unit names, and the parts of the face that each one needs."""

import re

DEFAULT_AUS = tuple(f"AU{n:02d}" for n in (1, 2, 4, 5, 6, 9, 12, 17, 20, 25, 26, 43))
AU_NAMES = {
    "AU01": "Inner brow raiser",
    "AU02": "Outer brow raiser",
    "AU04": "Brow lowerer",
    "AU05": "Upper lid raiser",
    "AU06": "Cheek raiser",
    "AU07": "Lid tightener",
    "AU08": "Lips toward each other",
    "AU09": "Nose wrinkler",
    "AU10": "Upper lip raiser",
    "AU11": "Nasolabial deepener",
    "AU12": "Lip corner puller",
    "AU13": "Sharp lip puller",
    "AU14": "Dimpler",
    "AU15": "Lip corner depressor",
    "AU16": "Lower lip depressor",
    "AU17": "Chin raiser",
    "AU18": "Lip pucker",
    "AU20": "Lip stretcher",
    "AU22": "Lip funneler",
    "AU23": "Lip tightener",
    "AU24": "Lip pressor",
    "AU25": "Lips part",
    "AU26": "Jaw drop",
    "AU27": "Mouth stretch",
    "AU28": "Lip suck",
    "AU43": "Eyes closed",
    "AU45": "Blink",
    "AU46": "Wink",
}
EXPRESSIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise")

# Left and right are the person's own. Points are iBUG-68, then the right and left pupil.
PARTS = ("left_eye", "right_eye", "nose", "mouth")
POINTS = {
    "left_eye": [*range(42, 48), 69],
    "right_eye": [*range(36, 42), 68],
    "nose": list(range(27, 36)),
    "mouth": list(range(48, 68)),
    "left_brow": list(range(22, 27)),
    "right_brow": list(range(17, 22)),
}
COVERED_AT_MOST = 0.3  # visible share of a part's landmarks
UNCOVERED_AT_LEAST = 0.9

_BROW_AUS = {1, 2, 4}
_EYE_AUS = {5, 6, 7, 41, 42, 43, 44, 45, 46, *range(61, 70)}
_HEAD_AUS = range(51, 61)
_NOSE_AUS = {9, 38, 39}


def au_name(text: object) -> str | None:
    """'AU01' for `au1`, `AU 1`, `'AU_01'` and the like; None for anything else."""
    match = re.fullmatch(r"au[\s_-]*(\d{1,2})", str(text).strip(" '\"").lower())
    return f"AU{int(match[1]):02d}" if match else None


def parts_needed(au: str) -> tuple[str, ...]:
    """Keys of POINTS; seeing any one of them is enough to tell this AU."""
    number = int(au[2:])
    if number in _BROW_AUS:
        return ("left_brow", "right_brow")
    if number in _EYE_AUS:
        return ("left_eye", "right_eye")
    if number in _HEAD_AUS:
        return ("left_eye", "right_eye", "nose")
    return ("nose",) if number in _NOSE_AUS else ("mouth",)
