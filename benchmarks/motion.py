"""The region sweep beside `cross_val_score`, and LMP beside the optical flow before it."""

import os

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from benchmarks.measuring import seconds
from occaware.analysis.locator import Locator
from occaware.data.clips import Clip
from occaware.media.opencv import cv2
from occaware.motion.descriptors import level_clip
from occaware.motion.flow import optical_flow
from occaware.motion.lmp import MotionPatterns
from occaware.motion.ranking import one_against_rest
from occaware.motion.settings import LMPSettings
from occaware.motion.sweep import connected_sets, sweep

CK_PLUS_CLIPS = (45, 59, 25, 69, 28, 83)  # per expression


def run(material, scratch, options):
    settings = LMPSettings(3, 0.5, 0.75, 100, 4, 5, 4, 30, False)
    clip = level_clip(Clip("", (material / "data/clips/1001_DFA_HAP_XX.flv",)), Locator("yunet"), settings)
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip.frames]
    flows, patterns = (
        list(map(optical_flow, grey[:-1], grey[1:], strict=True)),
        MotionPatterns(clip.points, grey[0].shape, settings),
    )
    flow_time = seconds(lambda: list(map(optical_flow, grey[:-1], grey[1:], strict=True)), 2) / len(flows)
    lmp_time = seconds(lambda: list(map(patterns, flows)), 2) / len(flows)
    print(f"per frame pair: flow {1000 * flow_time:.1f} ms, LMP {1000 * lmp_time:.2f} ms")

    rng, labels, sets = np.random.default_rng(0), np.repeat(range(6), CK_PLUS_CLIPS), connected_sets(8)
    features = rng.gamma(1, 1, (len(labels), 25, 12)) + 0.6 * rng.random((6, 25, 12))[labels]
    sample, ours, theirs, differences = rng.choice(len(sets), 40), 0.0, 0.0, []
    cache, os.environ["OCCAWARE_CACHE"] = os.environ.get("OCCAWARE_CACHE", ""), str(scratch)
    for expression in range(6):
        rows = one_against_rest(labels, np.arange(len(labels)), expression, rng)
        x, y, plain = features[rows], labels[rows] == expression, []

        def plainly(x=x, y=y, plain=plain):
            plain += [
                cross_val_score(SVC(), x[:, sets[i]].reshape(len(x), -1), y, cv=10).mean() for i in sample
            ]

        ours += seconds(lambda x=x, y=y: sweep(x, y, 8))
        theirs += seconds(plainly) * len(sets) / len(sample)
        differences.append(np.abs(sweep(x, y, 8)[sample] - plain).max())
    os.environ["OCCAWARE_CACHE"] = cache
    print(
        f"full sweep: {ours:.0f} s; cross_val_score, from a sample: {theirs:.0f} s; {theirs / ours:.1f} times"
    )
    print(f"largest difference in accuracy on the sample: {max(differences):.1e}")
