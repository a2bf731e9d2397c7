"""Turns documents into decisions in one pass: decode, assess, choose, encode. It does no I/O."""
