import numpy as np
import pandas as pd
from PIL import Image

from occaware import Analyzer
from occaware.analysis.chip_model import NEAR
from occaware.core.alignment import CHIP_FACE
from occaware.core.landmarks import COLUMNS
from occaware.data.synthetic.anatomy import express, random_person, turn
from occaware.data.synthetic.portrait import Portrait
from occaware.media.opencv import cv2


def turned_face(yaw):
    rng = np.random.default_rng(0)
    person = random_person(rng)
    return Portrait(person, rng, 208).paint(turn(express(person, {}), yaw, 0, 0), {})[0]


def test_evaluate_and_predict_agree_on_the_same_face(cli, trained, photo, tmp_path):
    pictures = {
        "plain": photo,
        "small": cv2.resize(photo, (88, 92), interpolation=cv2.INTER_AREA),
        "tiny": cv2.resize(photo, (63, 66), interpolation=cv2.INTER_AREA),
        "cut": photo[:114, 40:170],
        "turned": turned_face(0.9),
    }
    analyzer, rows = Analyzer(trained / "best.ckpt", "none"), []
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
        # Landmarks that make `evaluate` cut the very chip that `predict` reads.
        (located,) = analyzer._locator.find_in_each([picture])
        points = analyzer._model.settle([picture], located, NEAR).read_at[0].to_image(CHIP_FACE)
        rows.append(
            {
                "image": f"{name}.png",
                "AU01": 0,
                "AU12": 1,
                **dict(zip(COLUMNS, points.T.ravel(), strict=True)),
            }
        )
    pd.DataFrame(rows).to_csv(tmp_path / "m.csv", index=False)
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", "split=all", "occlusion.test=[none]"]
    assert cli("evaluate", f"ckpt={trained / 'best.ckpt'}", *data, f"run_dir={tmp_path / 'run'}") == 0

    evaluated = pd.read_csv(tmp_path / "run/predictions.csv").set_axis(list(pictures))
    predicted = analyzer.analyze([tmp_path / f"{name}.png" for name in pictures])
    columns = [au + suffix for au in ("AU01", "AU12") for suffix in ("", "_reliability", "_present")]
    assert np.allclose(evaluated[columns], predicted[columns].astype(float), atol=1e-3, equal_nan=True)
    reliability = evaluated["AU12_reliability"]
    assert reliability[["tiny", "cut", "turned"]].max() < 0.6 < reliability["plain"]
    assert reliability["tiny"] < reliability["small"] < reliability["plain"]
