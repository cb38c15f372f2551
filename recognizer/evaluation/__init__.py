"""Metrics, comparisons and cross-validation."""
