"""import-linter checks our own imports. This checks a real process, with all that its libraries bring."""

import subprocess
import sys

from helpers.shared_data import ROOT

SERVING = """
import sys
from pathlib import Path
from mt_router.cli import app
from mt_router.stream.worker import Worker

config = Path(sys.argv[1])
try:
    app.run(["route", "-c", str(config), str(config.with_name("documents.jsonl"))])
except SystemExit:
    print(*sys.modules, file=sys.stderr)
"""


def test_a_process_that_routes_and_serves_imports_no_trainer_or_plotting(sample):
    done = subprocess.run([sys.executable, "-c", SERVING, sample], capture_output=True, text=True, cwd=ROOT)
    modules = done.stderr.splitlines()[-1].split()
    assert '"reason":"matched"' in done.stdout
    assert "mt_router.stream.worker" in modules
    unwanted = ("mt_router.training", "mt_router.analysis", "sklearn", "matplotlib", "sacrebleu", "scipy.optimize")
    assert [name for name in modules if name.startswith(unwanted)] == []
