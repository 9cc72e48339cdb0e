"""Fitting the classroom state matrix to labels per input."""

from pathlib import Path, PurePosixPath

import pandas as pd

from occaware.analysis.states import STATES, fit_state, read_matrix
from occaware.analysis.table_reading import read_pieces
from occaware.core.errors import OccawareError
from occaware.core.facs import au_name
from occaware.media.formulas import from_text
from occaware.media.storage import refuse_overwriting, refuse_replacing
from occaware.media.tables import read_table, write_csv

_KEYS = ("input", "clipid", "clip", "image")
_MIN_INPUTS = 10
_TOP_LEVEL = 3  # DAiSEE's


def fit_states(predictions: Path, label_files: list[Path], output: Path) -> None:
    refuse_overwriting([output], [predictions, *label_files])
    refuse_replacing(output, _is_matrix, "a state matrix")
    aus = _mean_aus(predictions)
    labels = pd.concat([_read_labels(path, aus.index) for path in label_files])
    if labels.index.has_duplicates:
        raise OccawareError(f"{labels.index[labels.index.duplicated()][0]} is labelled twice")
    labels /= _TOP_LEVEL if (labels > 1).to_numpy().any() else 1
    matrix = read_matrix()
    matrix = matrix.reindex(columns=["bias", *sorted({*matrix.columns[1:], *aus.columns})], fill_value=0.0)
    for state in labels.columns:
        levels = labels[state].dropna()
        if len(levels) < _MIN_INPUTS:
            raise OccawareError(
                f"only {len(levels)} inputs have a readable face and a label for {state}; "
                f"{_MIN_INPUTS} are needed"
            )
        weights = fit_state(aus.loc[levels.index].fillna(aus.mean()), levels)
        matrix.loc[state] = weights.reindex(matrix.columns, fill_value=0).round(3)
    write_csv(output, matrix.reset_index(names="state"))
    kept = ", ".join(state for state in STATES if state not in labels) or "none"
    print(
        f"Fitted {', '.join(labels.columns)} on {len(labels)} inputs; "
        f"kept the heuristic for: {kept}. Wrote {output}"
    )


def _is_matrix(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(20).startswith(b"state,bias,")


def _mean_aus(path: Path) -> pd.DataFrame:
    """Per input, each AU's mean probability over the frames in which it could be told."""
    sums, counts = [], []
    for piece in read_pieces(path):
        answered = pd.DataFrame(
            {au: piece[au].where(piece[f"{au}_present"].notna()) for au in filter(au_name, piece.columns)}
        )
        sums.append(answered.groupby(piece["input"]).sum())
        counts.append(answered.groupby(piece["input"]).count())
    means = pd.concat(sums).groupby(level=0).sum() / pd.concat(counts).groupby(level=0).sum()
    return means.dropna(how="all").dropna(how="all", axis=1)


def _read_labels(path: Path, inputs: pd.Index) -> pd.DataFrame:
    """Indexed by the input that each row names, by its path's end, with or without the suffix."""
    table = read_table(path, _KEYS, lambda name: name in STATES)
    levels = table[[state for state in STATES if state in table]]
    if levels.empty:
        raise OccawareError(f"{path}: needs rows, and a column for at least one of {', '.join(STATES)}")
    if (wrong := ((levels < 0) | (levels > _TOP_LEVEL)).any(axis=1)).any():
        raise OccawareError(
            f"{path}, line {wrong.idxmax()}: labels must be from 0 to 1, or levels from 0 to {_TOP_LEVEL}"
        )
    owners: dict[tuple[str, ...], list[str]] = {}
    for name in inputs:
        parts = _stem_parts(name)
        for start in range(len(parts)):
            owners.setdefault(parts[start:], []).append(name)
    names = table[next(key for key in _KEYS if key in table)].dropna()
    matches = names.map(lambda name: owners.get(_stem_parts(from_text(name)), []))
    if (several := matches.map(len) > 1).any():
        line = several.idxmax()
        raise OccawareError(f"{path}, line {line}: could name {' or '.join(matches[several].iloc[0][:2])}")
    found = matches[matches.map(len) == 1].str[0]
    return levels.loc[found.index].set_axis(found)


def _stem_parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name.replace("\\", "/").casefold())
    return (*path.parent.parts, path.stem)
