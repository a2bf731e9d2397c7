"""Translates routed documents: cuts them into sentences, calls their engines, and puts them together again."""
