"""Metrics, constant baselines and intervals."""
