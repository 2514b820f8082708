"""Speed, as ratios to peers in the same run. ``python -m benchmarks`` prints every table."""
