"""Markov chains: the scan over draws, random bits and convergence diagnostics."""
