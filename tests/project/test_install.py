"""What the README's commands install, and on which Pythons."""

import os
import re
import shlex
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

from helpers.needs import program
from helpers.shared_data import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LOCK = tomllib.loads((ROOT / "uv.lock").read_text())
PINNED = (ROOT / ".python-version").read_text().strip()
PLATFORMS = [
    ("linux", "Linux", "x86_64", "manylinux.*x86_64"),
    ("linux", "Linux", "aarch64", "manylinux.*aarch64"),
    ("darwin", "Darwin", "arm64", "macosx.*(arm64|universal2)"),
    ("win32", "Windows", "AMD64", "win_amd64"),
]


def installed_by(*options):
    uv = os.environ.get("UV") or program("uv")  # `uv run` names itself there, even when it is not on the PATH.
    command = [uv, "export", "--frozen", "--no-hashes", "--no-emit-project", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [Requirement(line) for line in lines if line[:1].isalnum()]


def has_wheel(requirement, minor, platform):
    (package,) = (
        one for one in LOCK["package"] if one["name"] == requirement.name and one["version"] in requirement.specifier
    )
    tags = {tag for wheel in package.get("wheels", []) for tag in parse_wheel_filename(wheel["url"].split("/")[-1])[3]}
    names = [tag.platform for tag in tags if re.fullmatch(platform, tag.platform)] or ["any"]
    python = (3, minor)
    return not tags.isdisjoint([*cpython_tags(python, [f"cp3{minor}"], names), *compatible_tags(python, None, names)])


@pytest.mark.parametrize(("system", "name", "machine", "platform"), PLATFORMS)
def test_the_pinned_python_has_wheels_for_the_demo_and_the_tests(system, name, machine, platform):
    admitted = SpecifierSet(PROJECT["project"]["requires-python"])
    assert SpecifierSet(LOCK["requires-python"]) == admitted, "run uv lock"
    assert PINNED in admitted
    host = {"sys_platform": system, "platform_system": name, "platform_machine": machine}
    host |= {"python_version": PINNED, "python_full_version": f"{PINNED}.0"}
    needed = [one for one in installed_by("--all-extras") if not one.marker or one.marker.evaluate(host)]
    assert needed
    assert [one.name for one in needed if not has_wheel(one, int(PINNED.removeprefix("3.")), platform)] == []


def test_the_image_runs_the_pinned_python():
    assert set(re.findall(r"FROM python:([\d.]+)", (ROOT / "docker/Dockerfile").read_text())) == {PINNED}


def test_the_manual_installs_on_the_pinned_python():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    assert set(re.findall(r"uv tool install (?:--python (\S+))?", manual)) == {PINNED}  # It ignores .python-version.


def test_the_readme_s_demo_installs_the_product_and_a_broker():
    options = re.search(r"(?m)^uv run (.*)mt-router demo", (ROOT / "README.md").read_text(encoding="utf-8"))[1]
    demo, product = ({one.name for one in installed_by(*some)} for some in (shlex.split(options), ["--no-dev"]))
    assert demo - product == {"noida-db"}


def test_the_lock_file_names_no_mirror():
    assert set(re.findall(r"://([^/\"]+)", (ROOT / "uv.lock").read_text())) == {"pypi.org", "files.pythonhosted.org"}
