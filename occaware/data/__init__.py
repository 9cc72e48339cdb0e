"""Manifests, prepared faces and batches."""
