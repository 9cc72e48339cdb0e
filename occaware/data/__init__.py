"""Manifests, prepared faces, batches and their augmentation."""
