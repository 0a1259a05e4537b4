"""Fits of models whose data are rows of answers: Ising, Potts and users' own."""
