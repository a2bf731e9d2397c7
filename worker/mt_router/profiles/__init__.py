"""Building, calibrating, storing and loading a bundle; clustering."""
