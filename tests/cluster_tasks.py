"""Chunk functions for test_cluster.py, in a module that the workers can import."""

import os
from typing import NamedTuple

from threadpoolctl import threadpool_info


class Kept(NamedTuple):
    number: int
    process: int
    nbytes: int = 8


class Stays:
    nbytes = 1 << 30

    def __reduce__(self):
        raise AssertionError("this left its worker")


class Counted:
    pickles = 0

    def __reduce__(self):
        Counted.pickles += 1
        return int, (100,)


def add(number, amount):
    return number + amount


def kept(number, amount):
    return Kept(number + amount, os.getpid())


def stays(number):
    return Stays()


def kind(item):
    return type(item).__name__


def same(item):
    return item


def blas_threads(item):
    import numpy  # noqa: F401

    return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}
