import re

from helpers.shared_data import ROOT
from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Cause
from mt_router.messages.result import Error


def test_every_reason_and_cause_is_documented():
    page = (ROOT / "docs/messages.md").read_text(encoding="utf-8")
    assert [code for code in (*Reason, *Cause) if f"`{code}`" not in page] == []


def test_every_error_of_a_result_is_documented():
    page = (ROOT / "docs/translating.md").read_text(encoding="utf-8")
    assert [code for code in Error if f"`{code}`" not in page] == []


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], page.name


def test_every_file_that_the_architecture_names_exists():
    names = re.findall(r"`([\w.]+/[\w./]*)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(names) > 50
    assert [
        name for name in names if not any((base / name).exists() for base in (ROOT, ROOT / "worker/mt_router"))
    ] == []


def test_each_page_opens_with_its_task_and_an_example():
    for page in ROOT.glob("docs/*.md"):
        assert re.match(r"# .*\n\n[A-Z].*```", page.read_text(encoding="utf-8").partition("\n## ")[0], re.S), page.name
