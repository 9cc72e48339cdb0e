from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from occaware.analysis.locator import Locator
from occaware.core.alignment import CHIP_FACE
from occaware.core.facs import EXPRESSIONS
from occaware.core.regions import NEIGHBOURS
from occaware.data.clips import Clip, clip_files
from occaware.data.occlusion.regions import HIDDEN_REGIONS, paint_occlusion
from occaware.data.synthetic.sets import drawn_clips
from occaware.models.checkpoint import load_checkpoint, save_checkpoint
from occaware.motion import study
from occaware.motion.descriptors import (
    Descriptors,
    LevelledClip,
    describe,
    describe_clips,
    level_clip,
    to_features,
)
from occaware.motion.flow import without_head_motion
from occaware.motion.fusion import Detector, StoredSVM
from occaware.motion.lmp import MotionPatterns, direction_histogram, main_directions
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.plain import PlainSVM
from occaware.motion.protocol import Design
from occaware.motion.ranking import one_against_rest, region_weights
from occaware.motion.settings import LMPSettings, Protocol
from occaware.motion.stored import TrainedMotion
from occaware.motion.sweep import connected_sets, score_sets, ten_folds
from tests.support import metrics_of, write_video
from tests.test_stored import unpacked

LMP = LMPSettings(3, 0.5, 0.75, 100, 4, 5, 4, 30, False)
POINTS = (CHIP_FACE + 1) * 80
SMALL = ["experiment=lmp_svm", "data.people=8", "model.max_set_size=2", "protocol.folds=4", "logger=none"]
RIGHT, DOWN, LEFT, UP = 0, 3, 6, 9


def test_the_published_counts_of_connected_sets():
    assert all(region in NEIGHBOURS[other] for region, around in enumerate(NEIGHBOURS) for other in around)
    assert np.bincount(connected_sets(8).sum(1))[1:].tolist() == [25, 46, 108, 283, 758, 2020, 5227, 12827]


@pytest.mark.parametrize(
    ("flow", "direction", "layers"),
    [((1.1, 0), RIGHT, 6), ((0, 0.1), DOWN, 1), ((0, -9.9), UP, 50), ((11, 0), RIGHT, 0)],
)
def test_uniform_flow_gives_the_stated_histogram(flow, direction, layers):
    histogram = direction_histogram(np.full((4, 4, 2), flow, np.float32))
    assert histogram[direction] == histogram.sum() == 100 * layers


def test_only_narrow_runs_are_kept():
    narrow = np.array([300, 20, 0, 0, 0, 0, 5, 0, 0, 0, 0, 100.0])
    assert main_directions(narrow, 100.0, 4, 5.0).tolist() == [300, 20, *[0] * 9, 100]
    assert not main_directions(np.array([200.0] * 5 + [0] * 7), 100.0, 4, 5.0).any()


def test_incoherent_flow_gives_almost_nothing():
    patterns = MotionPatterns(POINTS, (160, 160), LMP)
    coherent = patterns(np.full((160, 160, 2), (1, 0), np.float32))
    noise = patterns(np.random.default_rng(0).normal(0, 1, (160, 160, 2)).astype(np.float32))
    assert (coherent[:, RIGHT] > 0).all() and noise.sum() < 0.01 * coherent.sum()


def test_head_motion_is_removed_and_expression_kept():
    flow = np.full((160, 160, 2), (2, -1), np.float32)
    flow[100:120, 60:100, 1] += 3
    rest = without_head_motion(flow, *np.ones((2, 160, 160), bool))
    assert np.abs(rest[:90]).max() < 0.01 and rest[110, 80] == pytest.approx((0, 3), abs=0.01)


@pytest.mark.parametrize("occlusion", OCCLUSIONS[1:])
def test_pixels_under_an_occluder_change_no_feature(photo, occlusion):
    frames = np.stack([photo[10 + i : 170 + i, 20:180] for i in range(3)])
    hidden = paint_occlusion(np.zeros_like(frames), POINTS, occlusion) > 0
    clip = LevelledClip(frames, np.ones(2), POINTS, np.ones(70))
    changed = replace(clip, frames=np.where(hidden, frames[::-1], frames))
    assert np.array_equal(describe(clip, occlusion, LMP), describe(changed, occlusion, LMP))
    assert not np.array_equal(describe(clip, "none", LMP), describe(changed, "none", LMP))


def test_the_fast_sweep_scores_as_cross_val_score_does():
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 2 == 0
    features, sets = rng.random((60, 25, 12)) + 0.1 * labels[:, None, None], connected_sets(8)[::2500]
    expected = [cross_val_score(SVC(), features[:, s].reshape(60, -1), labels, cv=10).mean() for s in sets]
    assert score_sets(features, labels, sets, ten_folds(labels)) == pytest.approx(expected)


def test_region_weights_by_hand():
    sets = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1]], bool)
    weights = region_weights(sets, np.array([0.9, 0.5, 1.0, 0.7, 1.0]), hidden=[2])
    assert weights == pytest.approx([(np.exp(1 - 1) + np.exp(-2)) / 2, (np.exp(-1 - 1) + np.exp(-2)) / 2, 0])


def test_negatives_are_drawn_in_proportion_or_evenly():
    labels, rng = np.repeat([0, 1, 2], [12, 60, 20]), np.random.default_rng(0)
    assert np.bincount(labels[one_against_rest(labels, np.arange(92), 0, rng)]).tolist() == [12, 9, 3]
    assert np.bincount(labels[one_against_rest(labels, np.arange(92), 0, rng, evenly=True)]).tolist() == [
        12,
        6,
        6,
    ]


def test_stored_svms_predict_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    features, new, labels = rng.random((90, 25, 12)), rng.random((200, 25, 12)), np.arange(90) % 6
    fitted = SVC().fit(features[:, 0], labels)
    assert np.array_equal(StoredSVM.of(fitted, features[:, 0]).predict(new[:, 0]), fitted.predict(new[:, 0]))
    calibrated = CalibratedClassifierCV(SVC(), cv=5, ensemble=False).fit(features[:, 3], labels < 3)
    assert np.allclose(
        Detector.fit(features, labels < 3, np.array([3])).probability(new),
        calibrated.predict_proba(new[:, 3])[:, 1],
    )


def test_the_plain_svm_is_scikit_learns_on_the_visible_regions():
    rng, hidden = np.random.default_rng(0), HIDDEN_REGIONS["middle"]
    features, new, labels = rng.random((60, 25, 12)), rng.random((100, 25, 12)), np.arange(60) % 6
    fitted = SVC().fit(np.delete(features, hidden, 1).reshape(60, -1), labels)
    expected = fitted.predict(np.delete(new, hidden, 1).reshape(100, -1))
    new[:, hidden] = np.nan
    model = PlainSVM.fit(features, labels, "middle", rng)
    assert np.array_equal(model.predict(new), expected)
    assert np.isfinite([detector.probability(new) for detector in model.detectors]).all()


@pytest.mark.parametrize(
    ("adapted", "plain", "best"),
    [([0, 1], [0, 0], "adapted"), ([0, -1], [0, 1], "visible_regions"), ([0, 0], [1, 1], "adapted")],
)
def test_the_method_with_more_right_answers_is_best(adapted, plain, best):
    methods = np.repeat(["self_chosen", "visible_self_chosen"], 2)
    answers = pd.DataFrame({"method": methods, "row": [0, 1, 0, 1], "predicted": adapted + plain})
    assert study.best_method(answers, np.array([0, 1])) == best


def test_the_default_protocol_scores_chance_on_noise():
    labels, people = np.arange(180) % 6, np.arange(180) // 6
    noise = np.random.default_rng(0).random((1, 180, 25, 12)).repeat(6, 0)
    descriptors, design = (
        Descriptors(noise, noise, np.zeros((6, 180), int)),
        Design(labels, people, Protocol(False, 3, 1), 0),
    )
    assert all(
        not set(people[design.rankings[fold + 1]]) & set(people[test])
        for fold, (_, test) in enumerate(design.folds)
    )
    weights = np.array(
        [[study.rank_regions(descriptors, design, r, e, 2) for e in range(6)] for r in range(4)]
    ).swapaxes(1, 2)
    answers = study.cross_validate(descriptors, design, weights, 6).query("method == 'adapted'")
    assert (answers["predicted"] == labels[answers["row"]]).mean() == pytest.approx(1 / 6, abs=0.05)
    assert study.per_expression(descriptors, design, weights)["6"].mean() == pytest.approx(0.5, abs=0.05)


@pytest.fixture(scope="module")
def motion_run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("motion")
    assert cli("train", *SMALL, f"run_dir={folder}") == 0
    return folder


def test_training_evaluating_and_predicting(cli, motion_run, photo, tmp_path, capsys):
    figures = metrics_of(motion_run)["conditions"]
    assert (
        list(figures) == OCCLUSIONS
        and figures["none"]["accuracy"]["adapted"] > 0.25
        and figures["lower_face"]["picked_right"] > 0.8
    )
    assert torch.load(motion_run / "best.ckpt", weights_only=True)["occaware"]["task"] == "motion"
    assert cli("evaluate", f"ckpt={motion_run / 'best.ckpt'}", f"run_dir={tmp_path / 'again'}") == 0
    assert metrics_of(tmp_path / "again")["conditions"] == figures

    covered = photo.copy()
    covered[98:165, 50:155] = 128
    clips = [
        write_video(tmp_path / f"{name}.mp4", frames)
        for name, frames in {"a": [covered] * 3, "one": [photo], "empty": [0 * photo] * 2}.items()
    ]
    clips.append(drawn_clips(8).parent / "drawn_0000/surprise")
    assert (
        cli(
            "predict",
            *clips,
            "--checkpoint",
            motion_run / "best.ckpt",
            "--detector",
            "none",
            "-o",
            tmp_path / "o.csv",
        )
        == 1
    )
    errors, table = capsys.readouterr().err, pd.read_csv(tmp_path / "o.csv")
    assert "one.mp4: has one frame" in errors and "empty.mp4: no face found" in errors
    assert (
        table["occlusion"].tolist() == ["lower_face", "none"] and table["expression"].isin(EXPRESSIONS).all()
    )

    published = ["protocol=paper", "protocol.repeats=1", "model.method=adapted"]
    assert cli("train", *SMALL, *published, f"run_dir={tmp_path / 'paper'}") == 0
    assert metrics_of(tmp_path / "paper")["method"] == "adapted"
    assert "Optimistic" in (tmp_path / "paper/summary.txt").read_text(encoding="utf-8")


def test_a_run_keeps_the_method_that_won_on_held_out_clips(motion_run):
    metrics = metrics_of(motion_run)
    accuracy = pd.DataFrame([figures["accuracy"] for figures in metrics["conditions"].values()]).mean()
    best = "visible_regions" if accuracy["visible_self_chosen"] > accuracy["self_chosen"] else "adapted"
    assert TrainedMotion.load(load_checkpoint(motion_run / "best.ckpt")).method == metrics["method"] == best


def predicted_and_expected(cli, checkpoint, method, folder):
    """What `predict` says of a drawn clip, and what that method's model for a clean face does."""
    frames, trained = (
        drawn_clips(8).parent / "drawn_0000/fear",
        TrainedMotion.load(load_checkpoint(checkpoint)),
    )
    assert (
        cli("predict", frames, "--checkpoint", checkpoint, "--detector", "none", "-o", folder / "o.csv") == 0
    )
    clip = level_clip(Clip("", clip_files(frames)), Locator("none"), trained.lmp)
    model, features = trained.methods[method][0], to_features(describe(clip, "none", trained.lmp))[None]
    probabilities = [pytest.approx(d.probability(features)[0], abs=1e-4) for d in model.detectors]
    row = pd.read_csv(folder / "o.csv").loc[0, ["expression", *EXPRESSIONS]]
    return row.tolist(), [EXPRESSIONS[model.predict(features)[0]], *probabilities]


@pytest.mark.parametrize("method", ["adapted", "visible_regions"])
def test_predict_uses_the_method_that_the_checkpoint_names(cli, motion_run, tmp_path, method):
    trained = replace(TrainedMotion.load(load_checkpoint(motion_run / "best.ckpt")), method=method)
    save_checkpoint(tmp_path / "m.safetensors", trained.checkpoint(2, {}, []))
    predicted, expected = predicted_and_expected(cli, tmp_path / "m.safetensors", method, tmp_path)
    assert predicted == expected


def test_a_checkpoint_without_the_plain_svm_predicts_and_is_evaluated(cli, tmp_path):
    old = unpacked("motion-1.ckpt", tmp_path)
    predicted, expected = predicted_and_expected(cli, old, "adapted", tmp_path)
    assert predicted == expected
    clip = drawn_clips(8).parent / "drawn_0000/fear"
    (tmp_path / "c.csv").write_text(f"clip,subject,expression\n{clip},new,fear\n")
    data = ["data=manifest", f"data.path={tmp_path / 'c.csv'}", "data.detector=none"]
    assert cli("evaluate", f"ckpt={old}", *data, f"run_dir={tmp_path / 'run'}") == 0
    assert list(metrics_of(tmp_path / "run")["conditions"]["none"]["accuracy"]) == ["adapted", "self_chosen"]


def test_an_unknown_method_is_refused(cli):
    assert "visible_regions" in cli("train", *SMALL, "model.method=plain")


def test_other_clips_of_training_people_are_not_scored(cli, motion_run, tmp_path):
    clip = drawn_clips(8).parent / "drawn_0000/surprise"
    (tmp_path / "c.csv").write_text(f"clip,subject,expression\n{clip},drawn_0000,surprise\n")
    data = ["data=manifest", f"data.path={tmp_path / 'c.csv'}", f"run_dir={tmp_path / 'run'}"]
    assert "1 of the 1 people" in cli("evaluate", f"ckpt={motion_run / 'best.ckpt'}", *data)


def test_damaged_descriptors_are_made_again(tmp_path, monkeypatch):
    clip = Clip("a", tuple(sorted(drawn_clips(8).parent.glob("drawn_0000/surprise/*")))[:2])
    monkeypatch.setenv("OCCAWARE_CACHE", str(tmp_path))
    told = describe_clips([clip], "none", LMP).told
    (path,) = tmp_path.glob("descriptors/*.npz")
    for damaged in (path.read_bytes()[:200], b"", b"text"):
        path.write_bytes(damaged)
        assert np.array_equal(describe_clips([clip], "none", LMP).told, told)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,s,\n", "line 2: expression is missing"),
        ("a,s,bored\n", "'bored'"),
        ("a,s,Angry\n", "anger has clips of 1 people"),
    ],
)
def test_mistakes_in_a_clip_manifest_are_named(cli, tmp_path, rows, message):
    (tmp_path / "clips.csv").write_text("clip,subject,expression\n" + rows)
    assert message in cli("train", *SMALL, "data=manifest", f"data.path={tmp_path / 'clips.csv'}")


def test_real_smiles_move_out_and_up_and_reach_the_cheeks(real_data):
    locator, settings = Locator("yunet"), replace(LMP, remove_head_motion=True)
    pairs = [
        (path, path.with_name(path.name.replace("neutral", "smiling")))
        for path in sorted(real_data.glob("london/*neutral.jpg"))
    ]
    clips = [level_clip(Clip("pair", pair), locator, settings) for pair in pairs]
    clean, hidden = (
        sum(describe(clip, occlusion, settings) for clip in clips) for occlusion in ("none", "lower_face")
    )
    assert (
        LEFT < clean[19 - 1].argmax() < UP < clean[22 - 1].argmax()
    )  # the person's right is the image's left
    for region in (12, 13):
        assert hidden[region - 1, UP - 1 : UP + 2].sum() > 2 * hidden[region - 1, DOWN - 1 : DOWN + 2].sum()


def test_real_clips_run_through_the_whole_path(cli, motion_run, real_data, tmp_path):
    assert (
        cli(
            "predict",
            *real_data.glob("clips/*.flv"),
            "--checkpoint",
            motion_run / "best.ckpt",
            "-o",
            tmp_path / "o.csv",
        )
        == 0
    )
    assert pd.read_csv(tmp_path / "o.csv")["occlusion"].tolist() == ["none"] * 6


def test_part_importance_finds_the_part_that_changed(cli, photo, tmp_path, capsys):
    changed = photo.copy()
    changed[116:136, 80:130] = photo[116:136, 80:130][::-1]
    Image.fromarray(photo).save(tmp_path / "a.png"), Image.fromarray(changed).save(tmp_path / "b.png")
    (tmp_path / "pairs.csv").write_text("image,subject,pose\na.png,1,Neutral\nb.png,1,odd\n")
    assert (
        cli("part-importance", tmp_path / "pairs.csv", "-o", tmp_path / "o.html", "--detector", "cascade")
        == 0
    )
    assert capsys.readouterr().out.partition("median")[2].split()[0] == "mouth"


def test_part_importance_tells_the_expressions_of_clips_apart(cli, photo, tmp_path, capsys):
    for name, rows in {"joy": slice(116, 136), "anger": slice(62, 92)}.items():
        changed = photo.copy()
        changed[rows, 70:140] = photo[rows, 70:140][::-1]
        (tmp_path / name).mkdir()
        for number, frame in enumerate([photo, changed]):
            Image.fromarray(frame).save(tmp_path / name / f"{number}.png")
    (tmp_path / "c.csv").write_text("clip,subject,expression\njoy,1,joy\nlost,1,fear\nanger,1,anger\n")
    assert cli("part-importance", tmp_path / "c.csv", "-o", tmp_path / "o.html") == 0
    text = capsys.readouterr().out.partition("per expression\n")[2].partition("\n\n")[0]
    means = pd.read_csv(StringIO(text), sep=r"\s+")
    assert means["pairs"].to_dict() == {"anger": 1, "happiness": 1}
    assert means["mouth"].idxmin() == "happiness" and means["left_eye"].idxmin() == "anger"
