"""The files that must agree with the code."""

import json
import re
import runpy

import jsonschema

from mt_router.routing.messages import Cause, Reason
from pipeline import cli
from shared_data import ROOT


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
        sent.splitlines(), map(json.loads, cli("route", "-c", sample, stdin=sent).stdout.splitlines()), strict=True
    ):
        assert document.is_valid(json.loads(line)) == ("error" not in answer)
        (rejection if "error" in answer else decision).validate(answer)
        assert not document.is_valid(answer)


def test_every_reason_and_cause_is_documented():
    page = (ROOT / "docs/messages.md").read_text(encoding="utf-8")
    assert [code for code in (*Reason, *Cause) if f"`{code}`" not in page] == []


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], page.name


def test_the_lock_file_names_no_mirror():
    assert set(re.findall(r"://([^/\"]+)", (ROOT / "uv.lock").read_text())) == {"pypi.org", "files.pythonhosted.org"}
