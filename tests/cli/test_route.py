import json

from helpers.commands import cli_here
from helpers.texts import document

GOOD = json.dumps(document()).encode()


def test_route_goes_on_after_a_rejection_and_exits_1(sample):
    done = cli_here("route", "-c", sample, stdin=f"\ufeff{GOOD.decode()}\r\n\r\n[]\r\n{GOOD.decode()}")
    first, rejected, last = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert first["engine"] == "manuals"
    assert first == last
    assert rejected["error"] == "invalid_document"
    assert rejected["line"] == 3
    assert len(rejected) == 3
