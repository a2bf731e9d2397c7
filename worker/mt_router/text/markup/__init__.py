"""Hides all that is not visible text. Masked text has the same length as the original, so every offset holds."""
