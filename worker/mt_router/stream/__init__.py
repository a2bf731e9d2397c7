"""Everything that speaks to Kafka, with the worker's metrics and health."""
