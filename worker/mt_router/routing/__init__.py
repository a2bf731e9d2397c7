"""From documents to decisions. No I/O."""
