"""Spin models."""
