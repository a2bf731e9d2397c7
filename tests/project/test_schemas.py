"""The files that must agree with the code."""

import json
import runpy

import jsonschema

from helpers.commands import cli_here
from helpers.shared_data import ROOT


def test_generated_files_are_current():
    for name, text in runpy.run_path(ROOT / "schemas/generate.py")["generated"]().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "run python schemas/generate.py"


def test_real_messages_fit_the_schemas(sample):
    document, decision, rejection = (
        jsonschema.Draft202012Validator(json.loads((ROOT / f"schemas/{name}.schema.json").read_text()))
        for name in ("document", "decision", "rejection")
    )
    sent = sample.with_name("documents.jsonl").read_text(encoding="utf-8")
    for line, answer in zip(
        sent.splitlines(), map(json.loads, cli_here("route", "-c", sample, stdin=sent).stdout.splitlines()), strict=True
    ):
        assert document.is_valid(json.loads(line)) == ("error" not in answer)
        (rejection if "error" in answer else decision).validate(answer)
        assert not document.is_valid(answer)
