"""Brokers accept a header name that is not UTF-8, and kafka-python can then never read past its record."""

from typing import Any

from kafka.record import memory_records
from kafka.record.default_records import DefaultRecordBatch


class _Replacing(bytearray):
    """Its slices decode invalid bytes as U+FFFD."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Replacing(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _TolerantBatch(DefaultRecordBatch):  # type: ignore[misc]
    _buffer: bytearray

    def _read_msg(self) -> Any:
        try:
            return super()._read_msg()
        except UnicodeDecodeError:  # The position moves only after a whole record, so it can be read again.
            self._buffer = _Replacing(self._buffer)
            return super()._read_msg()


def tolerate_invalid_header_names() -> None:
    memory_records.DefaultRecordBatch = _TolerantBatch
