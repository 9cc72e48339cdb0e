"""The standard three subject folds of DISFA and BP4D, and ours of DISFA+."""

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError
from occaware.data.splits import stable_hash

_PARTS = (
    "SN001 SN002 SN009 SN010 SN016 SN026 SN027 SN030 SN032 "
    "F001 F002 F008 F009 F010 F016 F018 F023 M001 M004 M007 M008 M012 M014",
    "SN006 SN011 SN012 SN013 SN018 SN021 SN024 SN028 SN031 "
    "F003 F005 F011 F013 F020 F022 M002 M005 M010 M011 M013 M016 M017 M018",
    "SN003 SN004 SN005 SN007 SN008 SN017 SN023 SN025 SN029 "
    "F004 F006 F007 F012 F014 F015 F017 F019 F021 M003 M006 M009 M015",
)
# DISFA's parts hold four, one and four of these nine people, so SN025 and SN027 move to the second.
DISFA_PLUS_PARTS = ("SN001 SN009 SN010", "SN013 SN025 SN027", "SN003 SN004 SN007")


def with_fold(table: pd.DataFrame, fold: int, parts: tuple[str, ...] = _PARTS) -> pd.DataFrame:
    """Folds 1, 2 and 3 test on parts 3, 2 and 1. People outside the lists get a part by hash."""
    subjects = table["subject"]
    part_of = {subject: part for part, names in enumerate(parts) for subject in names.split()}
    tested = subjects.map(part_of).fillna(pd.Series(stable_hash(subjects) % 3, table.index)) == 3 - fold
    if tested.all() or not tested.any():
        raise OccawareError(
            f"fold {fold} needs people both inside and outside its test part; the download lacks some"
        )
    return table.assign(split=np.where(tested, "test", "train"))
