"""The motion paper's experiments, given descriptors and region weights.

`weights` is always (rankings, occlusions, expressions, 25).
"""

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from occaware.core.arrays import Array
from occaware.core.facs import EXPRESSIONS
from occaware.core.regions import REGION_COUNT
from occaware.data.occlusion.regions import HIDDEN_REGIONS
from occaware.motion.descriptors import Descriptors, to_features
from occaware.motion.fusion import Fusion, fit_detectors
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.protocol import Design
from occaware.motion.ranking import ranked, region_weights
from occaware.motion.sweep import connected_sets, score_sets, sweep, ten_folds


def rank_regions(
    descriptors: Descriptors, design: Design, ranking: int, expression: int, max_size: int
) -> Array:
    """(occlusions, 25) weights. As published, one sweep of clean clips serves every occlusion."""
    rows = design.ranking_set(ranking, expression)
    scores = sweep(to_features(descriptors.told[0, rows]), design.labels[rows] == expression, max_size)
    return np.array(
        [region_weights(connected_sets(max_size), scores, HIDDEN_REGIONS[name]) for name in OCCLUSIONS]
    )


def fit_final_models(descriptors: Descriptors, design: Design, weights: Array, regions: int) -> list[Fusion]:
    """One per occlusion, from all clips."""
    first, rest = design.two_stages(design.rankings[0], 0)
    return [
        Fusion.fit(
            fit_detectors(features, design.labels, first, of_occlusion, regions, design.rng(3)),
            features[rest],
            design.labels[rest],
        )
        for features, of_occlusion in zip(to_features(descriptors.told), weights[0], strict=True)
    ]


def _answers(method: str, occlusion: int, rows: Array, predicted: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": method, "condition": OCCLUSIONS[occlusion], "row": rows, "predicted": predicted}
    )


def fusion_answers(models: list[Fusion], descriptors: Descriptors, rows: Array) -> pd.DataFrame:
    """Each clip's class when told the occlusion, and when left to find it (-1 if no face was found)."""
    answers = []
    for occlusion, model in enumerate(models):
        answers.append(
            _answers(
                "adapted", occlusion, rows, model.predict(to_features(descriptors.told[occlusion, rows]))
            )
        )
        predicted, picked = np.full(len(rows), -1), descriptors.picked[occlusion, rows]
        for choice in np.unique(picked[picked >= 0]):
            predicted[picked == choice] = models[choice].predict(
                to_features(descriptors.found[occlusion, rows[picked == choice]])
            )
        answers.append(_answers("self_chosen", occlusion, rows, predicted))
    return pd.concat(answers)


def cross_validate(descriptors: Descriptors, design: Design, weights: Array, regions: int) -> pd.DataFrame:
    """Held-out answers of the method and of its two baselines."""
    features, labels, answers = to_features(descriptors.told), design.labels, []
    for number, (ranking, first, folds) in enumerate(design.fusion_rounds()):
        detectors = [
            fit_detectors(f, labels, first, w, regions, design.rng(4, number))
            for f, w in zip(features, weights[ranking], strict=True)
        ]
        for train, test in folds:
            models = [
                Fusion.fit(d, f[train], labels[train]) for d, f in zip(detectors, features, strict=True)
            ]
            answers.append(fusion_answers(models, descriptors, test))
    flat = features.reshape(*features.shape[:2], -1)
    for train, test in design.folds:
        clean = SVC().fit(flat[0, train], labels[train])
        for occlusion, name in enumerate(OCCLUSIONS):
            visible = np.delete(features[occlusion], HIDDEN_REGIONS[name], 1).reshape(len(labels), -1)
            answers.append(_answers("clean_trained", occlusion, test, clean.predict(flat[occlusion, test])))
            answers.append(
                _answers(
                    "visible_regions",
                    occlusion,
                    test,
                    SVC().fit(visible[train], labels[train]).predict(visible[test]),
                )
            )
    return pd.concat(answers, ignore_index=True)


def per_expression(descriptors: Descriptors, design: Design, weights: Array) -> pd.DataFrame:
    """One-against-rest accuracy per condition and expression, averaged over the folds.

    Columns are each number of best regions, `best` and `clean_trained`.
    """
    features, results = to_features(descriptors.told), {}
    for fold in range(len(design.folds)):
        for index, expression in enumerate(EXPRESSIONS):
            (train, test), positive = design.binary_sets(fold, index), design.labels == index
            if not len(test):
                continue
            clean = SVC().fit(features[0, train].reshape(len(train), -1), positive[train])
            rows, held_out = (
                np.concatenate([train, test]),
                [(np.arange(len(train)), len(train) + np.arange(len(test)))],
            )
            for occlusion, name in enumerate(OCCLUSIONS):
                order, painted = (
                    ranked(weights[design.ranking_of(fold), occlusion, index]),
                    features[occlusion],
                )
                sets = np.eye(REGION_COUNT)[order].cumsum(0)
                curve = score_sets(painted[rows], positive[rows], sets, held_out)
                best = score_sets(painted[train], positive[train], sets, ten_folds(positive[train])).argmax()
                results[name, expression, fold] = {
                    **{str(count): accuracy for count, accuracy in enumerate(curve, 1)},
                    "best": curve[best],
                    "clean_trained": clean.score(painted[test].reshape(len(test), -1), positive[test]),
                }
    table = pd.DataFrame(results).T.groupby(level=[0, 1], sort=False).mean()
    if design.protocol.optimistic:  # the paper takes the best number as it comes out
        table["best"] = table.drop(columns=["best", "clean_trained"]).max(axis=1)
    return table
