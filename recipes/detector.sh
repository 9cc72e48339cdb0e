#!/usr/bin/env bash
# Makes occaware/weights/yunet.*. See docs/detector.md for the sources.
set -euo pipefail
if [ $# -ne 6 ]; then
    echo "usage: $0 MATERIAL CID22 DREAMBOOTH INTEL DIGITS WORK" >&2
    exit 2
fi
material=$1 cid22=$2 dreambooth=$3 intel=$4 digits=$5 work=$6
recipes=$(dirname "$0")
python=${PYTHON:-python}
original=$material/models/face_detection_yunet_2023mar.onnx

# Written once, so that a second call resumes the same run.
if [ ! -f "$work/faces.csv" ]; then
    "$python" "$recipes/key_hands.py" "$digits" "$work/hands"
    cp "$material"/data/hands/*[02468].png "$work/hands"
    "$python" "$recipes/gather_scenes.py" "$cid22" "$dreambooth" "$intel" "$digits" "$work/scenes"
    "$python" "$recipes/detector_faces.py" "$material/data/faces" "$original" "$work/faces.csv"
fi

"$python" -m occaware train experiment=detector model.original="$original" \
    data=manifest data.path="$work/faces.csv" occlusion.cutouts.hand="$work/hands" \
    scenes.empty="$work/scenes/empty" scenes.peopled="$work/scenes/peopled" \
    trainer.accelerator=cpu logger=none split=val run_dir="$work/run"

for suffix in safetensors onnx; do
    "$python" -m occaware export "$work/run/best.ckpt" -o "$recipes/../occaware/weights/yunet.$suffix"
done
