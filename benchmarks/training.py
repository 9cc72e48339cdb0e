"""The input path and a training step, beside a plain per-sample Dataset. Uses CUDA when present.

`python -m benchmarks.training` runs it on drawn faces, and needs neither the material nor a network.
"""

import shutil
from dataclasses import astuple, fields
from itertools import cycle

import numpy as np
import torch
from hydra import compose, initialize_config_dir
from torch.utils.data import DataLoader, Dataset

from benchmarks.measuring import seconds
from occaware.cli.configured import CONF, typed
from occaware.core.alignment import Alignment
from occaware.core.facs import PARTS
from occaware.core.landmarks import COLUMNS
from occaware.core.part_boxes import CROP_SIZES
from occaware.data.augmentation import faces_of, mirror_half, occlude, relight, to_images
from occaware.data.batches import Batches, training_plans
from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.data.sample_random import SampleRandom, draw_uniforms
from occaware.data.synthetic.sets import drawn_faces
from occaware.media.chips import cut_chip
from occaware.media.images import read_image
from occaware.models.crops import crop
from occaware.models.gated_parts import GatedArchitecture, GatedPartsNetwork, gated_spec
from occaware.models.loading import trained_source
from occaware.training.data_module import FaceDataModule
from occaware.training.gated_module import GatedModule
from occaware.training.jobs import AUJob
from occaware.training.running import set_up_libraries


@torch.no_grad()
def part_crops(network, images):
    boxes = network.parts.boxes(network.source(images).landmarks)
    return [crop(images, boxes[:, i], CROP_SIZES[part]) for i, part in enumerate(PARTS)]


class PlainDataset(Dataset):
    """The same work, one face at a time, from the image files."""

    def __init__(self, manifest, network, occluder):
        self.files = [manifest.root / name for name in manifest.table["image"]]
        self.points = manifest.table[COLUMNS].to_numpy().reshape(-1, 2, 70).swapaxes(1, 2)
        self.network, self.occluder = network, occluder

    def __len__(self):
        return len(self.files)

    def __getitem__(self, row):
        alignment, random = (
            Alignment.from_landmarks(self.points[row]),
            SampleRandom(draw_uniforms(np.array([row]), 0)),
        )
        image = to_images(torch.from_numpy(cut_chip(read_image(self.files[row]), alignment))[None])
        points = torch.tensor(alignment.to_chip(self.points[row]))[None].float()
        image = self.occluder(image, points, torch.tensor([row % 4]), random).images
        return [
            part[0] for part in part_crops(self.network, relight(image, random, (0.45,) * (row % 8 == 0)))
        ]


def run(material, scratch, options):
    measure(material / "data/faces/manifest.csv")


def measure(manifest_path):
    set_up_libraries()
    cuda = torch.cuda.is_available()
    device, size, steps = (torch.device("cuda"), 1024, 10) if cuda else (torch.device("cpu"), 32, 8)
    with initialize_config_dir(str(CONF), version_base="1.3"):
        job = typed(AUJob, compose("train", ["name=benchmark"]))
    manifest = read_manifest(manifest_path)
    faces = prepare(manifest, manifest.aus, "yunet", 1)
    job.recipe.frozen_stages = 0
    spec = gated_spec(GatedArchitecture(*astuple(job.model)[: len(fields(GatedArchitecture))]), faces.aus)
    network, on_cpu = (GatedPartsNetwork(spec, source=trained_source("face_parts")) for _ in range(2))
    module = GatedModule(network, FaceDataModule(faces, job.occlusion, size, 0), job.recipe, {})
    on_cpu.to(memory_format=torch.channels_last)
    module.to(device).to(memory_format=torch.channels_last)
    occluder, optimizer = (
        job.occlusion.training_occluder().to(device),
        job.recipe.create_optimizer(network.parameters()),
    )
    plans = [
        p
        for epoch in range(9)
        for p in training_plans(module.data.training_rows, job.occlusion.train, size, 0, epoch)
    ]
    workers = 12 if cuda and shutil.disk_usage("/dev/shm").free > 16e9 else 0  # its float crops fill it
    dataset = PlainDataset(manifest, on_cpu, job.occlusion.training_occluder())
    plain = cycle_without_storing(DataLoader(dataset, size, num_workers=workers, drop_last=True))
    batches = (batch.to(device) for batch in cycle_without_storing(Batches(faces, plans).loader(device)))

    def input_path():
        batch = mirror_half(next(batches), faces.aus)
        random = SampleRandom(batch.randoms)
        return part_crops(
            network,
            relight(occlude(faces_of(batch), occluder, batch.kinds, random)[0].images, random, (0.45,)),
        )

    def bare_loss(crops):
        maps = [
            network.branches[p](network.normalise(c.to(device)))[0] for p, c in zip(PARTS, crops, strict=True)
        ]
        return network.output(network.hidden(torch.cat([m.mean((2, 3)) for m in maps], 1))).square().mean()

    def step(loss):
        with torch.autocast(device.type, torch.bfloat16, enabled=cuda):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    def rate(work):
        def several():
            for _ in range(steps):
                work()
            if cuda:
                torch.cuda.synchronize()

        return size * steps / seconds(several, repeats=2)

    ready = cycle([input_path()])
    rates = {
        "input path": rate(input_path),
        "plain Dataset": rate(lambda: next(plain)),
        "whole step": rate(lambda: step(lambda: module.loss(next(batches), occluder))),
        "bare network": rate(lambda: step(lambda: bare_loss(next(ready)))),
        "plain loop": rate(lambda: step(lambda: bare_loss(next(plain)))),
    }
    print(
        f"Four ResNet18s on {device.type}, batch {size}, faces a second:",
        {k: round(v) for k, v in rates.items()},
    )
    print(f"input path / plain Dataset: {rates['input path'] / rates['plain Dataset']:.2f}")
    print(f"time of a whole step / of the bare network: {rates['bare network'] / rates['whole step']:.2f}")


def cycle_without_storing(loader):
    while True:
        yield from loader


if __name__ == "__main__":
    measure(drawn_faces(360 if torch.cuda.is_available() else 20))
