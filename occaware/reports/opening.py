"""The sentences that a report opens with: how many people, how much could be read, and why not the rest."""

import numpy as np
import pandas as pd

from occaware.analysis.reasons import IN_WORDS, SMALL_BOX
from occaware.analysis.summaries.faces import Tally
from occaware.analysis.summaries.rhythms import BLINK_FPS, SPEECH_FPS, is_fast_enough
from occaware.analysis.summaries.summary import Summary
from occaware.reports.time_axis import in_words

_WORTH_SAYING = 0.005


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    if np.isnan(share):
        return "–"
    return (
        "under 1%"
        if 0 < share < _WORTH_SAYING
        else "over 99%"
        if 1 - _WORTH_SAYING <= share < 1
        else f"{share:.0%}"
    )


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def opening(summary: Summary) -> list[str]:
    traces = summary.findings.traces
    if not len(traces):
        return [f"No face was found in {counted(traces.inputs['frames'].sum(), 'analysed frame')}."]
    everyone = Tally(summary.findings, slice(None), np.zeros(len(traces), int), 1)
    paragraphs = [_people(summary), _answers(everyone), _small(summary.faces), _too_slow(traces.inputs)]
    return [paragraph for paragraph in paragraphs if paragraph]


def _people(summary: Summary) -> str:
    inputs, people = summary.findings.traces.inputs, summary.findings.traces.people
    videos, photos, sentences = inputs[inputs["step"].notna()], inputs[inputs["step"].isna()], []
    if len(videos):
        count, seconds = people["step"].count(), (videos["end"] - videos["start"]).sum()
        sentences.append(
            f"{counted(count, 'person was', 'people were')} followed in {counted(len(videos), 'recording')}, "
            f"lasting {duration(seconds)}{' in all' * (len(videos) > 1)}."
        )
        if count > videos["most_faces"].sum():
            sentences.append(
                f"No frame shows more than {videos['most_faces'].max():,}. Faces are never recognised, so "
                "someone who comes back, or is seen again after a cut, counts again."
            )
        if empty := videos["empty_frames"].sum():
            sentences.append(f"No face was found in {percent(empty / videos['frames'].sum())} of the frames.")
    if len(photos):
        count = summary.faces["frames"][people["step"].isna()].sum()  # a file may have several pages
        sentences.append(
            f"{counted(count, 'face was', 'faces were')} found in {counted(photos['frames'].sum(), 'photo')}."
        )
        if empty := photos["empty_frames"].sum():
            sentences.append(f"{counted(empty, 'photo shows', 'photos show')} none.")
    return " ".join(sentences)


def _answers(everyone: Tally) -> str:
    shares = {name: float(share[0]) for name, share in everyone.outcomes().items()}
    answered = shares.pop("answered")
    amount = "None" if answered == 0 else "All" if answered == 1 else percent(answered).capitalize()
    sentences = [f"{amount} of the action units (AUs) could be read while a face was in view."]
    if causes := [name for name in sorted(shares, key=lambda name: -shares[name]) if shares[name] > 0]:
        reasons = [f"{IN_WORDS[name]} ({percent(shares[name])})" for name in causes]
        sentences.append(f"{'For the rest, the' if answered else 'The'} face was {_listed(reasons)}.")
    hidden = {name: float(share[0]) for name, share in everyone.hidden().items() if share[0] >= _WORTH_SAYING}
    if hidden:
        most = max(hidden, key=lambda name: hidden[name])
        part = in_words(most).lower().removesuffix(" hidden")
        sentences.append(
            f"The {part} was hidden most: in {percent(hidden[most])} of the views good enough to tell."
        )
    return " ".join(sentences)


def _small(faces: pd.DataFrame) -> str:
    widths = faces["box_width"][faces["box_width"] < SMALL_BOX]
    if widths.empty:
        return ""
    who = (
        "The face is"
        if len(faces) == 1
        else f"{len(widths):,} of the {len(faces):,} faces {'is' if len(widths) == 1 else 'are'}"
    )
    return (
        f"{who} only about {widths.median():.0f} pixels wide. Under {SMALL_BOX} pixels, a face can be "
        "too small to read: film closer, or at a higher resolution."
    )


def _too_slow(inputs: pd.DataFrame) -> str:
    steps = inputs["step"].dropna().to_numpy()
    if is_fast_enough(steps, BLINK_FPS).all():
        return ""
    lost = "blinks" if is_fast_enough(steps, SPEECH_FPS).all() else "blinks and speech"
    return (
        f"At {1 / steps.max():.3g} frames a second, {lost} cannot be counted; that takes {BLINK_FPS} or more."
    )
