"""Calibrates a checkpoint against FACS coders: CHECKPOINT CKPLUS.csv FACES.csv OUTPUT.ckpt.

It uses the `val` splits only, and changes no weight of the network. CK+'s coded frames and first frames
set the probabilities. A threshold weighs F1 on the coded frames against false alarms on faces at rest:
those first frames, and FairFace's unsmiling faces with closed lips and open eyes.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import logit

from occaware.core.arrays import Array
from occaware.core.calibration import Calibration, Evidence, sigmoid
from occaware.core.decision import decide
from occaware.core.faces import Faces
from occaware.core.facs import DEFAULT_AUS
from occaware.data.manifest import Manifest, read_manifest
from occaware.data.occlusion.settings import OcclusionSettings
from occaware.data.preparation import prepare
from occaware.models.au_network import AUNetwork
from occaware.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from occaware.models.loading import load_network
from occaware.training.calibration import fit_calibration
from occaware.training.metrics import f1, f1_of_counts
from occaware.training.observations import observe_aus, observe_condition

CONDITIONS = ["none", "sunglasses", "hand", "mask"]
ALWAYS_KEPT = {*DEFAULT_AUS, "AU07", "AU15"}
LEAST_F1 = 0.5  # that any other AU needs
FALSE_ALARM_COST = 1.2  # in F1, for an AU that is present on every face at rest
# CK+ has only faces at rest and at an apex, so a fit to it is too steep for what lies between.
TEMPERATURE = 1.4
ELSEWHERE = [3, 4]  # of `Calibration.terms`
SHAPE_AUS = ("AU01", "AU02", "AU04", "AU17")  # that the build of a face can imitate
MOST_IN_A_GROUP = 1.78  # their rate in a race or gender group over that in all faces; under 2 in `predict`
SMOOTHING = 0.3  # logits; a threshold should not hinge on single faces


def read(
    network: AUNetwork, manifest: Manifest, rows: pd.Series, conditions: list[str]
) -> tuple[pd.DataFrame, Array, Evidence]:
    """The faces' rows, and their (conditions, faces, AUs) logits, and the evidence in the same order."""
    faces = prepare(replace(manifest, table=manifest.table[rows]), [], "yunet", "calibration")
    occlusion, every = OcclusionSettings(conditions, conditions, 1, 1, False, {}, {}), faces.rows("all")
    observe, cpu = partial(observe_aus, network), torch.device("cpu")
    seen = Faces.concatenate(
        [observe_condition(observe, faces, every, occlusion, c, cpu).faces for c in conditions]
    )
    evidence = decide(network.spec, seen, np.tile(faces.picture_sizes, (len(conditions), 1))).evidence
    assert seen.logits is not None
    return faces.table, seen.logits.reshape(len(conditions), len(every), -1), evidence


def logit_threshold(coded: Array, labels: Array, at_rest: list[Array], groups: list[Array]) -> float:
    """`groups` has the logits of all faces, then those of each group, if it must treat them alike."""
    candidates = np.linspace(-6, 6, 241)

    def above(logits: Array) -> Array:
        return sigmoid((logits[:, None] - candidates) / SMOOTHING)

    score = f1_of_counts(labels @ above(coded), above(coded).sum(0), labels.sum())
    false_alarms = np.mean([above(logits).mean(0) for logits in at_rest], 0) if at_rest else 0
    if groups:
        overall, *rates = (above(logits).mean(0) for logits in groups)
        score = np.where(np.max(rates, 0) <= MOST_IN_A_GROUP * overall, score, -np.inf)
    return float(candidates[(score - FALSE_ALARM_COST * false_alarms).argmax()])


def weights_for_cover(terms: Array, weights: Array, answered: Array) -> Array:
    """The weights of what is hidden elsewhere that give a covered face, on average, its bare face's log odds.

    `terms` is (conditions, faces, 6), bare faces first. A fit to the labels would leave covered faces nearer
    to "undecided", and a threshold that is set against false alarms would then miss more of their AUs.
    """
    log_odds = np.delete(terms, ELSEWHERE, -1) @ np.delete(weights, ELSEWHERE)
    bare = np.broadcast_to(terms[0, :, 0], answered.shape)[answered]
    lost, elsewhere = (log_odds[0] - log_odds)[answered], terms[answered][:, ELSEWHERE]
    # The bare face's logit is the instrument, since the covered one's is noisy.
    instruments = np.stack([bare * elsewhere[:, 1], elsewhere[:, 1]])
    return np.asarray(np.linalg.solve(instruments @ elsewhere, instruments @ lost))


def main(checkpoint: Path, ckplus: Path, faces: Path, output: Path) -> None:
    network = load_network(load_checkpoint(checkpoint))
    assert isinstance(network, AUNetwork) and network.spec.calibration is not None
    aus, posed, wild = list(network.spec.aus), read_manifest(ckplus), read_manifest(faces)
    table, logits, evidence = read(network, posed, posed.table["split"] == "val", CONDITIONS)
    people, (everyone,), _ = read(network, wild, wild.table["split"] == "val", ["none"])
    unmoved = (people[["AU12", "AU25", "AU43"]] == 0).all(axis=1) & (people["head_yaw"].abs() < 22)
    resting = everyone[unmoved]
    members = [rows for key in ("race", "gender") for rows in people.groupby(key).indices.values()]

    coded, first = table["facs"].notna().to_numpy(), (table["pose"] == "neutral").to_numpy()
    labels = table.reindex(columns=aus).to_numpy(float, copy=True)
    labels[np.ix_(first, [au in table and au != "AU25" for au in aus])] = 0  # lips may part at rest
    fitted = fit_calibration(True, logits.reshape(-1, len(aus)), evidence, np.tile(labels, (len(logits), 1)))
    weights, thresholds = network.spec.calibration.weights.copy(), network.spec.calibration.thresholds.copy()
    terms = fitted.terms(logits.reshape(-1, len(aus)), evidence).reshape(*logits.shape, -1)
    answered, figures = ~fitted.unseen(evidence).reshape(logits.shape), {}
    for i, au in enumerate(aus):
        if au in table:  # CK+ has no AU43
            clean, truth = logits[0, :, i], labels[coded, i]
            at_rest = [] if au == "AU25" else [clean[first], resting[:, i]]
            groups = [everyone[rows, i] for rows in (slice(None), *members) if au in SHAPE_AUS]
            limit = logit_threshold(clean[coded], truth, at_rest, groups)
            weights[i], unseen = fitted.weights[i] / TEMPERATURE, logit(fitted.thresholds[1, i]) / TEMPERATURE
            weights[i, ELSEWHERE] = weights_for_cover(terms[:, :, i], weights[i], answered[:, :, i])
            thresholds[:, i] = sigmoid(np.array([weights[i, 0] * limit + weights[i, -1], unseen]))
            figures[au] = {
                "F1": f1(clean[coded, None] >= limit, truth[:, None])[0],
                "first frames": (clean[first] >= limit).mean(),
                "FairFace at rest": (resting[:, i] >= limit).mean(),
                "threshold": thresholds[0, i],
            }
    print(pd.DataFrame(figures).round(2).to_string())
    network.spec = replace(network.spec, calibration=Calibration(fitted.aware, weights, thresholds))
    kept = network.with_aus([au for au in aus if au in ALWAYS_KEPT or figures[au]["F1"] >= LEAST_F1])
    save_checkpoint(output, Checkpoint(kept.spec, dict(kept.state_dict())))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
