"""From photos and video to tables and overlays. None of it needs torch."""
