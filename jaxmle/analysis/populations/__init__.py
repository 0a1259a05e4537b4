"""One model for many networks: pooled fits, random effects, and resampling."""
