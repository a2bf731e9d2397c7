"""Everything that speaks to Kafka, through the interface in `backend.py`."""
