import os
import shutil
from contextlib import ExitStack, closing, suppress

# Before NumPy loads. Idle threads spin, and would slow the tests that run beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

import mt_router
from helpers.bilingual import build_bilingual
from helpers.cluster import VERSION, Cluster, Unavailable
from helpers.engines import Engine
from helpers.needs import missing
from helpers.pipeline import Pipeline
from helpers.shared_data import ROOT, SHARED, training_files, write_project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
for variable in [name for name in os.environ if name.startswith("MT_ROUTER_") and name != "MT_ROUTER_TEST_DATA"]:
    del os.environ[variable]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"kafka", "cluster"} & set(item.fixturenames):
            item.add_marker(pytest.mark.broker)
        if "real_project" in item.fixturenames:  # In parallel, only one process then builds the large bundles.
            item.add_marker(pytest.mark.xdist_group("real_project"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "corpora").is_dir():
        missing(f"no corpora in {SHARED}; set MT_ROUTER_TEST_DATA")
    return SHARED


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The router.toml of a built copy of profiles/. Tests that change files take `own_sample`."""
    folder = tmp_path_factory.mktemp("sample") / "profiles"
    config = shutil.copytree(ROOT / "profiles", folder, ignore=shutil.ignore_patterns("bundle*")) / "router.toml"
    mt_router.build(mt_router.load_settings(config))
    return config


@pytest.fixture
def own_sample(sample, tmp_path):
    return shutil.copytree(sample.parent, tmp_path / "profiles") / "router.toml"


@pytest.fixture(scope="session")
def router(sample):
    return mt_router.Router.from_config(sample)


@pytest.fixture
def new_engine():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Engine(*arguments, **options)))


@pytest.fixture
def engine(new_engine):
    return new_engine()


@pytest.fixture
def browser():
    from helpers.browser import new_browser

    with new_browser() as driver:
        yield driver


@pytest.fixture(scope="session")
def bilingual(tmp_path_factory):
    return build_bilingual(tmp_path_factory.mktemp("bilingual"))


@pytest.fixture(scope="session")
def real_project(shared, tmp_path_factory):
    """language -> a built router.toml for its public corpora"""
    configs = {}

    def project(language):
        if language not in configs:
            configs[language] = write_project(tmp_path_factory.mktemp(language), training_files(language))
            mt_router.build(mt_router.load_settings(configs[language]))
        return configs[language]

    return project


def _docker_answers():
    import docker

    with suppress(Exception):
        return docker.from_env(timeout=5).ping()


@pytest.fixture(scope="session")
def kafka():
    """The address of real Apache Kafka."""
    if _docker_answers():
        from helpers.container import kafka_container

        with kafka_container(VERSION) as address:
            yield address
        return
    with ExitStack() as stack:
        try:
            yield stack.enter_context(Cluster()).address()
        except Unavailable as reason:
            missing(str(reason))


@pytest.fixture
def new_pipeline(kafka, sample, tmp_path):
    with ExitStack() as stack:
        yield lambda settings="", project=sample, **options: stack.enter_context(
            closing(Pipeline(kafka, project, tmp_path, settings, **options))
        )


@pytest.fixture
def pipeline(new_pipeline):
    return new_pipeline("partitions = 3")
