"""Divergence, n-gram models and mixture weights: arrays in, arrays out."""
