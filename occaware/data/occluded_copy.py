"""Writing the occluded copy of a data set, with its manifest and a preview sheet."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.landmarks import COLUMNS
from occaware.data.aligning import row_images
from occaware.data.augmentation import to_images
from occaware.data.batches import Batch, Batches, fixed_plans
from occaware.data.manifest import VISIBLE, Manifest
from occaware.data.occlusion.placement import Occluder, sample_at
from occaware.data.occlusion.settings import OcclusionSettings, kind_of
from occaware.data.preparation import row_groups
from occaware.data.sample_random import SampleRandom
from occaware.data.settings import DataSettings
from occaware.data.sources import load_faces
from occaware.media.chips import cut_chip
from occaware.media.images import contact_sheet, write_image
from occaware.media.progress import track
from occaware.media.storage import require_empty_folder
from occaware.media.tables import write_csv

_PREVIEW_FACES = 8
_REACH = 1.6  # chips


def occlude_data(data: DataSettings, occlusion: OcclusionSettings, output: Path) -> None:
    """Each face appears once per test condition, with the occluder that evaluation gives it."""
    require_empty_folder(output)
    faces = load_faces(data)
    occluders = {condition: occlusion.fixed_occluder([condition]) for condition in occlusion.test}
    previews: dict[str, list[Array]] = {condition: [] for condition in occluders}
    every, added = max(1, len(faces.table) // _PREVIEW_FACES), []
    for rows in track(row_groups(Manifest(faces.table, faces.root, faces.root)), "Occluding"):
        for position, image in row_images(faces.root, faces.table.iloc[rows]):
            if isinstance(image, MediaError):
                raise image
            row = rows[position : position + 1]
            alignment = Alignment(faces.read(row)["pose"][0])
            for condition, occluder in occluders.items():
                batch = Batches(faces, fixed_plans(row, [kind_of(condition)], 1, occlusion.seed))[0]
                covered, visible = _cover(image, alignment, batch, occluder)
                name = f"images/{condition}/{row[0]:07d}.jpg"
                write_image(output / name, covered)
                points = alignment.to_image(batch.landmarks[0].numpy()).T.ravel()
                added.append((row[0], name, condition, np.concatenate([points, visible])))
                if row[0] % every == 0 and len(previews[condition]) < _PREVIEW_FACES:
                    previews[condition].append(cut_chip(covered, alignment.zoomed_out(1.2)))
    sources, names, conditions, geometry = zip(*added, strict=True)
    table = faces.table.iloc[list(sources)].reset_index(drop=True)
    people = table.get("subject", table["image"]).fillna(table["image"])  # as the user spelt them
    table = table.assign(source_image=table["image"], image=names, subject=people, occluder=conditions)
    write_csv(
        output / "manifest.csv", table.join(pd.DataFrame(np.array(geometry), columns=COLUMNS + VISIBLE))
    )
    sheet = [picture for pictures in previews.values() for picture in pictures]
    write_image(output / "preview.jpg", contact_sheet(sheet, len(sheet) // len(previews)))
    print(f"Wrote {len(table):,} faces to {output / 'manifest.csv'}; look at {output / 'preview.jpg'}")


def _cover(image: Array, alignment: Alignment, batch: Batch, occluder: Occluder) -> tuple[Array, Array]:
    """Carries the chip's occluder over to the whole picture; also gives landmark visibility."""
    layer = occluder.layer(
        to_images(batch.chips), batch.landmarks, batch.kinds, SampleRandom(batch.randoms), _REACH
    )
    visible = torch.where(sample_at(layer[:, 3:], batch.landmarks / _REACH)[:, 0] < 0.5, batch.visible, 0)
    reach = 1.42 * _REACH * alignment.scale
    low = np.maximum(0, alignment.centre - reach).astype(int)
    high = np.minimum(image.shape[1::-1], low + 2 * reach).astype(int)
    pixels = np.stack(np.meshgrid(np.arange(low[0], high[0]), np.arange(low[1], high[1])), -1)
    grid = torch.tensor(alignment.to_chip(pixels) / _REACH, dtype=torch.float32)
    placed = functional.grid_sample(layer, grid[None], align_corners=False)[0]
    # Towards its edge, an arm or a scarf fades out.
    rgba = (placed * ((1 - grid.abs().amax(-1)) * 8).clamp(0, 1)).permute(1, 2, 0).numpy()
    covered, window = image.copy(), np.s_[low[1] : high[1], low[0] : high[0]]
    covered[window] = (255 * rgba[..., :3] + image[window] * (1 - rgba[..., 3:])).clip(0, 255).round()
    return covered, visible[0].numpy()
