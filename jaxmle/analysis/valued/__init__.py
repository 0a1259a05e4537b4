"""Estimation and results for networks whose ties have weights."""
