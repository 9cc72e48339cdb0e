#!/usr/bin/env bash
# Makes occaware/weights/compact.*. See recipes/README.md for the sources.
# A step whose output exists is skipped, and training resumes, so the same command carries on.
set -euo pipefail
if [ $# -ne 7 ]; then
    echo "usage: $0 MATERIAL ICT_FACEKIT CKPLUS DIGITS SCENES MEDIAPIPE_PYTHON WORK" >&2
    exit 2
fi
material=$1 face_model=$2 ckplus=$3 digits=$4 scenes=$5 mediapipe=$6 work=$7
recipes=$(dirname "$0")
python=${PYTHON:-python}
faces=$material/data/faces
export OMP_NUM_THREADS=1  # training takes a process per core
mkdir -p "$work"

missing() { [ ! -e "$work/$1" ]; }

if missing mediapipe.csv; then
    "$mediapipe" "$recipes/run_mediapipe.py" "$material/models/face_landmarker.task" \
        "$faces/manifest.csv" "$work/mediapipe.csv"
fi
missing faces1/soft.csv && "$python" "$recipes/label_faces.py" "$work/mediapipe.csv" "$work/faces1"

reenact() {
    missing "$1/manifest.csv" || return 0
    rm -rf "${work:?}/$1"
    "$python" -m occaware reenact data.path="$work/faces1" reenact.face_model="$face_model" \
        output="$work/$1" "${@:2}"
}
reenact round1 reenact.per_face=3 "reenact.splits=[train,val]"
reenact round2 reenact.per_face=6 reenact.seed=1
reenact round3 reenact.per_face=6 reenact.seed=2
reenact round4 reenact.per_face=9 reenact.seed=2

if missing backdrops; then
    "$python" "$recipes/key_hands.py" "$digits" "$work/hands"
    cp "$material"/data/hands/*[02468].png "$work/hands"
    "$python" "$recipes/false_finds.py" "$scenes" "$work/backdrops"
    cp "$faces"/profiles/*[02468].jpg "$work/backdrops"
fi

train() {
    "$python" -m occaware train experiment=compact data=manifest split=val logger=none \
        occlusion.cutouts.hand="$work/hands" occlusion.cutouts.backdrop="$work/backdrops" "occlusion.test=[none]" \
        trainer=ddp trainer.export=false recipe.batch_size=128 recipe.learning_rate=3e-3 \
        recipe.epochs="$2" recipe.validate_every="$2" run_dir="$work/$1" "${@:3}"
}
# The first stage is also the teacher that says which real faces may show an AU.
train stage1 4 data.path="$work/round1" data.soft_labels="$work/faces1/soft.csv"
if missing final/soft.csv; then
    "$python" "$recipes/read_logits.py" "$work/stage1/best.ckpt" "$work/faces1/manifest.csv" "$work/teacher.csv"
    "$python" "$recipes/label_faces.py" "$work/mediapipe.csv" "$work/faces2" "$work/teacher.csv"
    "$python" "$recipes/drop_doubtful_labels.py" "$work/faces2/soft.csv" "$work/final" "$work/round1" "$work/round2"
fi
train stage2 16 data.path="$work/final" data.soft_labels="$work/final/soft.csv" \
    init_from="$work/stage1/best.ckpt" recipe.follow_parent=false seed=1
train stage3 5 data.path="$work/final" data.soft_labels="$work/final/soft.csv" \
    init_from="$work/stage2/best.ckpt" recipe.follow_parent=false seed=2 recipe.twins=1 recipe.learning_rate=1e-3

calibrate() {
    "$python" "$recipes/calibrate.py" "$1" "$ckplus/labels.csv" "$work/faces1/manifest.csv" "$work/calibrated.ckpt"
    "$python" -m occaware export "$work/calibrated.ckpt" -o "$2" --half
}
# That model labels the real faces again, for two stages with new pictures and more occluders.
if missing levelled/soft.csv; then
    calibrate "$work/stage3/best.ckpt" "$work/stage3.safetensors"
    "$python" "$recipes/read_logits.py" "$work/stage3.safetensors" "$work/faces1/manifest.csv" "$work/teacher3.csv"
    "$python" "$recipes/label_faces.py" "$work/mediapipe.csv" "$work/faces3" "$work/teacher3.csv"
    "$python" "$recipes/level_groups.py" "$work/faces3" "$work/faces3/levelled.csv"
    "$python" "$recipes/drop_doubtful_labels.py" "$work/faces3/levelled.csv" "$work/levelled" \
        "$work/round1" "$work/round3"
fi
missing last/soft.csv && "$python" "$recipes/drop_doubtful_labels.py" "$work/faces3/levelled.csv" "$work/last" \
    "$work/round1" "$work/round4" --real-twice
bare=none,none,none,none,none,none,none,none,none,none,none
late=(
    recipe.follow_parent=false recipe.twins=1 recipe.learning_rate=1.5e-3
    "recipe.occluders=[$bare,sunglasses,sunglasses,sunglasses,hand,hand,hand,hand,mask,mask,mask,mask,clutter,region,backdrop]"
)
train stage4 10 data.path="$work/levelled" data.soft_labels="$work/levelled/soft.csv" \
    init_from="$work/stage3.safetensors" seed=3 "${late[@]}"
missing stage4.safetensors && calibrate "$work/stage4/best.ckpt" "$work/stage4.safetensors"
train stage5 5 data.path="$work/last" data.soft_labels="$work/last/soft.csv" \
    init_from="$work/stage4.safetensors" seed=4 "${late[@]}"

weights=$recipes/../occaware/weights
"$python" "$recipes/add_caution.py" "$work/stage5/best.ckpt" "$work/cautious.ckpt"
"$python" "$recipes/refit_outputs.py" "$work/cautious.ckpt" "$work/last" "$work/refitted.ckpt"
"$python" "$recipes/refit_eyes.py" "$work/refitted.ckpt" "$work/faces1/manifest.csv" "$work/eyes.ckpt"
calibrate "$work/eyes.ckpt" "$weights/compact.safetensors"
"$python" -m occaware export "$weights/compact.safetensors" -o "$weights/compact.onnx" --half
