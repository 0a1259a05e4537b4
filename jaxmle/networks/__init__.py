"""Exponential random graph models."""
