"""Exact AU labels on real faces: a face at rest, moved by a 3D face model."""
