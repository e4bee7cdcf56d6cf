"""A stand-in for a full disk: a limit on the size of any file that this process writes."""

from contextlib import contextmanager

import pytest


@contextmanager
def disk_full_after(n_bytes):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
