"""The Monte Carlo likelihood and its maximisation. Nothing here knows a model."""
