import shutil

import pytest

import mt_router
from helpers.models import tiny_project


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The router.toml of a built project with a tiny model and hybrid weights."""
    config = tiny_project(tmp_path_factory.mktemp("tiny"))
    mt_router.build(mt_router.load_settings(config))
    return config


@pytest.fixture
def own_tiny(tiny, tmp_path):
    return shutil.copytree(tiny.parent, tmp_path / "tiny") / "router.toml"
