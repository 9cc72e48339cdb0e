"""Metrics, comparisons and the pages that show them."""
