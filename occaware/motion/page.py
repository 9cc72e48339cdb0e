"""The results of the motion baseline, as the paper shows them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from occaware.core.arrays import Array
from occaware.core.facs import EXPRESSIONS
from occaware.core.landmarks import MEAN_FACE
from occaware.core.regions import region_polygons
from occaware.data.clips import Clip
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.stored import TrainedMotion
from occaware.reports.figures import add_legend, draw_bars, draw_lines, panels
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import Results, condition_name

_METHODS = (
    "adapted: the paper's model, told the occlusion. self_chosen: it finds the occlusion itself, and "
    "picked_right says how often correctly. clean_trained: one SVM on all 25 regions of clean clips. "
    "visible_regions: one SVM on all visible regions of painted clips. "
    "visible_self_chosen: the same, finding the occlusion itself."
)


def motion_results(
    answers: pd.DataFrame,
    clips: list[Clip],
    picked: Array,
    trained: TrainedMotion,
    binary: pd.DataFrame | None,
) -> Results:
    """`answers` and `binary` are as `motion.study` returns them."""
    about = pd.DataFrame(
        [(c.name, c.subject, c.expression) for c in clips], columns=["clip", "person", "expression"]
    )
    predicted = np.array([*EXPRESSIONS, "no face"])[answers["predicted"]]
    table = about.iloc[answers["row"]].assign(
        condition=answers["condition"].to_numpy(), method=answers["method"].to_numpy(), predicted=predicted
    )
    right = (table["expression"] == table["predicted"]).groupby(
        [table["condition"].to_numpy(), table["method"].to_numpy()], sort=False
    )
    accuracy = right.mean().unstack(sort=False).loc[OCCLUSIONS].rename_axis("occlusion")
    picked_right = (picked == np.arange(len(OCCLUSIONS))[:, None]).mean(1)
    conditions: dict[str, Any] = {
        name: {"accuracy": accuracy.loc[name].to_dict(), "picked_right": float(picked_right[i])}
        for i, name in enumerate(OCCLUSIONS)
    }
    chosen = {
        name: {
            e: " ".join(map(str, d.regions + 1)) for e, d in zip(EXPRESSIONS, model.detectors, strict=True)
        }
        for name, model in zip(OCCLUSIONS, trained.models, strict=True)
    }
    blocks = [
        Block(
            "Accuracy per occlusion",
            _METHODS,
            accuracy.assign(picked_right=picked_right).rename(condition_name),
            headline=True,
        ),
        Block(
            "Region weights",
            "Darker is heavier, grey is hidden, and the chosen regions are numbered.",
            picture=picture_of(_heat_maps(trained)),
        ),
        Block(
            "Chosen regions",
            "Best first, for the model that is kept.",
            pd.DataFrame(chosen).T.rename(condition_name),
        ),
    ]
    if binary is not None:
        blocks += _binary_blocks(binary, len(trained.models[0].detectors[0].regions))
    blocks.append(
        Block("Confusion matrices", "Rows are the true expression.", picture=picture_of(_confusions(table)))
    )
    metrics = {
        "task": "motion",
        "clips": len(clips),
        "method": trained.method,
        "conditions": conditions,
        "regions": chosen,
    }
    notes = [f"The method that `predict` uses: {trained.method}."]
    return Results(metrics, table, Page(f"Expressions from motion, on {len(clips)} clips", notes, blocks))


def _heat_maps(trained: TrainedMotion) -> Figure:
    polygons = region_polygons(MEAN_FACE)
    figure, axes = panels(len(OCCLUSIONS) * len(EXPRESSIONS), len(EXPRESSIONS), 1.8)
    for axis, (o, e) in zip(axes, np.ndindex(len(OCCLUSIONS), len(EXPRESSIONS)), strict=True):
        patches = PolyCollection(
            polygons, array=np.ma.masked_equal(trained.weights[0, o, e], 0), edgecolors="0.45", linewidths=0.4
        )
        patches.set_cmap("YlOrRd")
        patches.set_cmap(patches.get_cmap().with_extremes(bad="0.8"))
        axis.add_collection(patches)
        for region in trained.models[o].detectors[e].regions:
            axis.text(
                *polygons[region].mean(0),
                region + 1,
                ha="center",
                va="center",
                fontsize=7,
                bbox={"fc": "w", "lw": 0, "pad": 0.5},
            )
        for feature in (MEAN_FACE[36:42], MEAN_FACE[42:48], MEAN_FACE[48:60]):
            axis.fill(*feature.T, fill=False, linewidth=0.8)
        axis.set(xlim=(-0.85, 0.85), ylim=(1.3, -0.45), xticks=[], yticks=[], aspect="equal", frame_on=False)
        axis.set(
            title=EXPRESSIONS[e] if o == 0 else "", ylabel=condition_name(OCCLUSIONS[o]) if e == 0 else ""
        )
    return figure


def _binary_blocks(binary: pd.DataFrame, regions: int) -> list[Block]:
    curves, curve_axes = panels(len(EXPRESSIONS), 3, 2.6, sharey=True)
    bars, bar_axes = panels(len(EXPRESSIONS), 2, 2.4, sharey=True)
    for expression, curve_axis, bar_axis in zip(EXPRESSIONS, curve_axes, bar_axes, strict=True):
        rows = pd.DataFrame(binary.xs(expression, level=1)).rename(condition_name)
        by_count = rows.drop(columns=["best", "clean_trained"]).rename(columns=int).sort_index(axis=1)
        draw_lines(curve_axis, by_count.T.rename_axis("regions"), expression)
        chosen = by_count.ffill(axis=1)[regions]
        three = {
            "clean-trained, 25 regions": rows["clean_trained"],
            "best number of regions": rows["best"],
            f"{regions} regions": chosen,
        }
        draw_bars(bar_axis, pd.DataFrame(three), expression)
    for figure in (curves, bars):
        add_legend(figure)
    text = "One expression against as many clips of the others, so chance is 0.5."
    return [
        Block("Accuracy against the number of regions", text, picture=picture_of(curves)),
        Block("Accuracy per expression and occlusion", text, picture=picture_of(bars)),
    ]


def _confusions(table: pd.DataFrame) -> Figure:
    figure, axes = panels(len(OCCLUSIONS), 3, 3.2)
    for axis, name in zip(axes, OCCLUSIONS, strict=True):
        rows = table[(table["condition"] == name) & (table["method"] == "adapted")].reset_index()
        shares = pd.crosstab(rows["expression"], rows["predicted"], normalize="index")
        values = shares.reindex(index=EXPRESSIONS, columns=EXPRESSIONS, fill_value=0).to_numpy()
        axis.imshow(values, "Blues", vmin=0, vmax=1)
        for (row, column), value in np.ndenumerate(values):
            axis.text(
                column,
                row,
                f"{value:.2f}",
                ha="center",
                va="center",
                fontsize=8,
                color="w" if value > 0.5 else "k",
            )
        axis.set_xticks(range(len(EXPRESSIONS)), [e[:3] for e in EXPRESSIONS])
        axis.set_yticks(range(len(EXPRESSIONS)), EXPRESSIONS)
        axis.set_title(condition_name(name))
    return figure
