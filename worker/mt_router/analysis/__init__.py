"""Evaluation, explanation, comparison and reports."""
