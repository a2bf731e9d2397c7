"""What the tests and benchmarks share: brokers, workers, corpora and the plain reference path."""
