"""From photos and video to tables, overlays and the lecture report."""
