"""Cleaning, sentence splitting and tokenising: one path for building and serving."""
