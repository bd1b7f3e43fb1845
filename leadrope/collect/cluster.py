"""Has the workers of a Dask cluster read a job's pages.

Fetching and the journal stay with the job. So each host is paced as by one client, which it is, and the workers need
neither the web nor the job's files.
"""

import functools
import logging
import pickle
import threading
import time
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from leadrope.collect.crawl import Crawl
from leadrope.collect.pages.walls import Wall
from leadrope.collect.reading import Fetched, Reader, Visit
from leadrope.collect.schema import form_of
from leadrope.engine.backend import Deadline
from leadrope.engine.model import Model
from leadrope.errors import LeadropeError, ModelError
from leadrope.extras import require
from leadrope.loading import load

log = logging.getLogger("leadrope")

_CONNECT_SECONDS, _RECOUNT_SECONDS = 20, 5


class Order(NamedTuple):
    """All that a worker needs to know of a job."""

    model: str
    weights: str
    loading: dict[str, Any]
    schema: Any
    many: bool
    crawl: Crawl
    release: str = version("leadrope")


class Cluster:
    def __init__(self, address: str, order: Order) -> None:
        require("cluster", "distributed")
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot reach the Dask scheduler at `{address}`: {error}") from None
        self._address, self._order = address, pickle.dumps(order)
        self._threads, self._counted_at = 0, -float("inf")
        if not self.capacity():
            log.warning("The cluster has no worker yet. Waiting for one.")

    def capacity(self) -> int:
        """How many pages its workers read at once. They may come and go."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._check()
            self._threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return self._threads

    def read(self, fetched: Fetched) -> Visit | Wall:
        """Dask gives the pages of a worker that dies to another."""
        try:
            result: Visit | Wall = self._client.submit(_read, self._order, fetched, pure=False).result()
        except CancelledError:
            raise self._lost() from None
        except Exception:
            self._check()
            raise
        return result

    def close(self) -> None:
        self._client.close()

    def _check(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ModelError:
        return ModelError(f"The Dask scheduler at `{self._address}` is gone. What was collected is kept.")


_preparing = threading.Lock()
_models: dict[str, Model] = {}


def _read(order: bytes, fetched: Fetched) -> Visit | Wall:
    with _preparing:
        reader = _reader(order)
    return reader.read(fetched)


@functools.lru_cache(maxsize=4)
def _reader(pickled: bytes) -> Reader:
    """On a worker. Its threads are the pages that it decodes together, and its model stays for the next job."""
    from distributed import get_worker

    order: Order = pickle.loads(pickled)
    worker = get_worker()
    try:
        if order.release != version("leadrope"):
            raise ModelError(f"it has leadrope {version('leadrope')}, and the job {order.release}.")
        if (key := repr((order.model, order.loading))) not in _models:
            _reader.cache_clear()
            _models.clear()  # The old one is freed once no job is using it.
            _models[key] = load(order.model, parallel=min(worker.state.nthreads, 128), **order.loading)
        if (model := _models[key]).backend.name != order.weights:
            raise ModelError(f"its `{order.model}` is {model.backend.name}, and the job's is {order.weights}.")
        threadpool_limits(1, "blas")
        return Reader(model, form_of(order.schema, many=order.many), order.crawl, worker.state.nthreads, Deadline())
    except LeadropeError as error:
        raise ModelError(f"The worker at {worker.address} cannot begin: {error}") from None
