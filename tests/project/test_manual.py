import re

from helpers.shared_data import ROOT
from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Cause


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
