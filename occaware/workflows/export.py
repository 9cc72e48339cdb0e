"""Writing a checkpoint in a form to hand on."""

from pathlib import Path

from occaware.action_units.export import export_onnx, public_header
from occaware.checkpoint import Checkpoint, checkpoint_path, load_checkpoint, save_checkpoint
from occaware.errors import require_choice
from occaware.storage import refuse_overwriting


def export(name: str, output: Path, half: bool) -> None:
    require_choice("the output's suffix", output.suffix, (".onnx", ".safetensors"))
    refuse_overwriting([output], [checkpoint_path(name)])
    checkpoint = load_checkpoint(name)
    if output.suffix == ".onnx":
        export_onnx(checkpoint, output, half)
    else:
        # Only weight matrices: batch-norm statistics can fall outside float16's range.
        shrink = half and checkpoint.header["task"] != "motion"
        tensors = {k: v.half() if shrink and v.ndim > 1 else v for k, v in checkpoint.tensors.items()}
        save_checkpoint(output, Checkpoint(public_header(checkpoint), tensors))
    print(f"Wrote {output}")
