"""Runs a Hugging Face sequence-to-sequence model. Only this package imports PyTorch."""
