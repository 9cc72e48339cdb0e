"""The motion paper's experiments, given descriptors and region weights.

`weights` is always (rankings, occlusions, expressions, 25).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from occaware.core.arrays import Array
from occaware.core.facs import EXPRESSIONS
from occaware.core.regions import REGION_COUNT
from occaware.data.occlusion.regions import HIDDEN_REGIONS
from occaware.motion.descriptors import Descriptors, to_features
from occaware.motion.fusion import Classifier, Fusion, fit_detectors
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.plain import PlainSVM
from occaware.motion.protocol import Design
from occaware.motion.ranking import ranked, region_weights
from occaware.motion.settings import ADAPTED, PLAIN
from occaware.motion.sweep import connected_sets, score_sets, sweep, ten_folds

# A method's name in the results when it is left to find the occlusion, as it is in `predict`.
SELF_CHOSEN = {ADAPTED: "self_chosen", PLAIN: "visible_self_chosen"}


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


def fit_plain_models(descriptors: Descriptors, design: Design, rows: Array) -> list[PlainSVM]:
    """One per occlusion."""
    return [
        PlainSVM.fit(features, design.labels[rows], occlusion, design.rng(5))
        for features, occlusion in zip(to_features(descriptors.told[:, rows]), OCCLUSIONS, strict=True)
    ]


def _answers(method: str, occlusion: int, rows: Array, predicted: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": method, "condition": OCCLUSIONS[occlusion], "row": rows, "predicted": predicted}
    )


def answers_of(
    method: str, models: Sequence[Classifier], descriptors: Descriptors, rows: Array
) -> pd.DataFrame:
    """Each clip's class when told the occlusion, and when left to find it (-1 if no face was found)."""
    answers = []
    for occlusion, model in enumerate(models):
        answers.append(
            _answers(method, occlusion, rows, model.predict(to_features(descriptors.told[occlusion, rows])))
        )
        predicted, picked = np.full(len(rows), -1), descriptors.picked[occlusion, rows]
        for choice in np.unique(picked[picked >= 0]):
            predicted[picked == choice] = models[choice].predict(
                to_features(descriptors.found[occlusion, rows[picked == choice]])
            )
        answers.append(_answers(SELF_CHOSEN[method], occlusion, rows, predicted))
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
            answers.append(answers_of(ADAPTED, models, descriptors, test))
    flat = features.reshape(*features.shape[:2], -1)
    for train, test in design.folds:
        clean = SVC().fit(flat[0, train], labels[train])
        for occlusion, painted in enumerate(flat):
            answers.append(_answers("clean_trained", occlusion, test, clean.predict(painted[test])))
        answers.append(answers_of(PLAIN, fit_plain_models(descriptors, design, train), descriptors, test))
    return pd.concat(answers, ignore_index=True)


def best_method(answers: pd.DataFrame, labels: Array) -> str:
    """By accuracy over all conditions, each finding the occlusion itself. A tie goes to the paper's."""
    right = answers["predicted"] == labels[answers["row"]]
    return max(SELF_CHOSEN, key=lambda method: right[answers["method"] == SELF_CHOSEN[method]].mean())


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
