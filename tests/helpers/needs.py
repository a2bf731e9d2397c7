"""What a test cannot do without: it skips on a user's machine and fails in CI."""

import os
import shutil

import pytest

from helpers.cluster import Cluster, Unavailable


def missing(reason):
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on the PATH")


def own_cluster(**options):
    """For tests that kill brokers or need other listeners."""
    try:
        return Cluster(**options)
    except Unavailable as reason:
        missing(str(reason))
