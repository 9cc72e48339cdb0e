"""Speed and accuracy measurements. See docs/performance.md and docs/results.md."""
