"""Keep BLAS to one thread while solving.

numpy and scipy each bring a thread pool. A solver that alternates between them, or shares its cores with other work,
spends far longer waiting on those pools than it could gain from them. One thread also makes results repeat exactly.
"""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    return _pools().limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # a pool can be found only once its library is loaded
    return ThreadpoolController().select(user_api="blas")
