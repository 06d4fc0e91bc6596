"""Random streams named by what they are for, so that no draw depends on the order of work."""

import hashlib
import json

import numpy as np


def derive_seed(*names: object) -> int:
    """A 32-bit seed that depends only on the names, in any process and on any machine."""
    digest = hashlib.sha256(json.dumps([str(name) for name in names]).encode()).digest()
    return int.from_bytes(digest[:4], "big")


def random_stream(*names: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*names))
