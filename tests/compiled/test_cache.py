"""Kernels are loaded from disk while their sources stand, and only then."""

import os
import shutil
import subprocess
import sys

import grimp
import pytest

from helpers.shared_data import ROOT
from mt_router.compiled.sources import sources_of

PROBE = {
    "constant": "BASE = 1000\n",
    "pair": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    left: int\n    right: int\n",
    "native": """
from numba import types
from numba.extending import intrinsic
@intrinsic
def hundreds(typing):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 100)
""",
    "part": """
from mt_router.compiled.jit import inline
from mt_router.probe import (
    constant,
    native as low,
)
@inline
def part():
    return constant.BASE + low.hundreds() + 10
""",
    "whole": """
from mt_router.compiled.jit import kernel
from mt_router.probe.pair import Pair
from mt_router.probe.part import part
@kernel
def whole(pair: Pair):
    return part() + pair.left
""",
    "table": """
import numpy as np
from mt_router.compiled.cache import kept_array
from mt_router.probe.constant import BASE
def _make():
    print("made")
    return np.arange(BASE)
def show(version):
    print(kept_array(_make, version).sum())
""",
    "__init__": "",
}
RUN = "from mt_router.probe.whole import *; print(whole(Pair(1, 2)), whole.stats.cache_hits.total())"
COMPILED, LOADED = 0, 1


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A copy of the package whose probe has been compiled once."""
    copy = tmp_path_factory.mktemp("compiled") / "mt_router"
    shutil.copytree(ROOT / "worker/mt_router", copy, ignore=shutil.ignore_patterns("__pyc*"))
    (copy / "probe").mkdir()
    for name, text in PROBE.items():
        (copy / f"probe/{name}.py").write_text(text)
    assert run(copy) == (1111, COMPILED)
    return copy


@pytest.fixture
def package(compiled, tmp_path):
    return shutil.copytree(compiled, tmp_path / "mt_router")


def run(package, first="pass", cache=""):
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", f"{first}; {RUN}"],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
    )
    return tuple(map(int, output.split()))


def edit(path, old, new):
    """Keeps the file's time, as an upgrade may."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "old", "new", "result"),
    [
        ("whole", "part() + pair", "part() - pair", 1109),
        ("part", "+ 10", "+ 20", 1121),
        ("native", "100", "200", 1211),
        ("constant", "1000", "2000", 2111),
        ("pair", "left: int\n    right", "right: int\n    left", 1112),
    ],
)
def test_an_edit_of_the_same_size_and_time_takes_effect(package, name, old, new, result):
    edit(package / f"probe/{name}.py", old, new)
    assert run(package) == (result, COMPILED)


def test_other_edits_and_new_times_compile_nothing(package):
    for name in ("cli/app.py", "stream/worker.py", "analysis/bleu.py"):
        edit(package / name, "import ", "import  ")
    for path in package.rglob("*.py"):
        os.utime(path, (0, 0))
    assert run(package) == (1111, LOADED)


def test_an_upgrade_of_numpy_compiles_again(package):
    assert run(package, "import numba, numpy; numpy.__version__ += '.post1'") == (1111, COMPILED)


def test_old_code_is_neither_read_nor_kept(package, tmp_path):
    cache = tmp_path / "cache"
    shutil.rmtree(package / "probe/__pycache__")
    run(package, cache=cache)
    old = set(cache.rglob("*.nb?"))
    # Numba cannot even unpickle an index that names a class which is gone.
    edit(package / "probe/pair.py", "class Pair", "class Both")
    edit(package / "probe/whole.py", "import Pair", "import Both as Pair\n")
    assert run(package, cache=cache) == (1111, COMPILED)
    assert run(package, cache=cache) == (1111, LOADED)
    new = set(cache.rglob("*.nb?"))
    assert len(new) == len(old) == 2
    assert not new & old
    assert not list(package.rglob("*.nb?"))


def test_a_process_that_outlives_an_edit_does_not_spoil_the_cache(package):
    overtaken = "import mt_router.probe.constant as c, mt_router.probe.part; open(c.__file__, 'w').write('BASE = 2000')"
    assert run(package, overtaken) == (1111, COMPILED)
    assert run(package) == (2111, COMPILED)


def test_an_array_is_made_again_only_if_its_sources_or_versions_change_or_its_file_is_damaged(package):
    def shown(version="1"):
        command = [sys.executable, "-B", "-c", f"from mt_router.probe.table import show; show('{version}')"]
        return subprocess.check_output(command, cwd=package.parent, env=os.environ | {"NUMBA_CACHE_DIR": ""}).split()

    assert [shown(), shown(), shown("2")] == [[b"made", b"499500"], [b"499500"], [b"made", b"499500"]]
    (kept,) = package.rglob("*.npy")
    kept.write_bytes(kept.read_bytes()[:-8])
    assert shown("2") == [b"made", b"499500"]
    edit(package / "probe/constant.py", "1000", "2000")
    assert shown("2") == [b"made", b"1999000"]


def test_every_import_is_followed():
    graph = grimp.build_graph("mt_router", cache_dir=None)
    for module in graph.modules:
        assert graph.find_upstream_modules(module) <= set(sources_of(module)), module
