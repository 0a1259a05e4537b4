"""Markov chains on graphs."""
