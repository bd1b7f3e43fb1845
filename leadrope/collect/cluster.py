"""Has the workers of a Dask cluster read a job's pages.

Fetching and the journal stay with the job. So each host is paced as by one client, which it is, and the workers need
neither the web nor the job's files.
"""

import functools
import logging
import math
import pickle
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple
from uuid import uuid4

from threadpoolctl import threadpool_limits

from leadrope.collect.crawl import Crawl
from leadrope.collect.pages.walls import Wall
from leadrope.collect.reader import Fetched, PageReader, Visit
from leadrope.collect.schema import form_of
from leadrope.engine.model import Model
from leadrope.errors import ModelError
from leadrope.loading import load
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.deadline import Deadline
from leadrope.system.extras import require

log = logging.getLogger("leadrope")

_CONNECT_SECONDS, _RECOUNT_SECONDS = 20, 5
_MAX_PARALLEL = 128


class Order(NamedTuple):
    """All that a worker needs to know of a job."""

    model: str
    weights: str
    loading: dict[str, Any]
    schema: Any
    many: bool
    crawl: Crawl


class Cluster:
    def __init__(self, address: str, order: Order) -> None:
        require("cluster", "distributed")
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot reach the Dask scheduler at `{address}`: {error}") from None
        self._address, self._order = address, pickle.dumps(order)
        self._threads: int | None = None
        self._counted_at = -math.inf

    def capacity(self) -> int:
        """How many pages its workers read at once. They may come and go."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._check()
            try:
                threads = sum(self._client.nthreads().values())
            except (OSError, CancelledError):
                raise self._lost() from None
            if not threads and self._threads != 0:
                log.warning("The cluster has no worker. Waiting for one.")
            self._threads, self._counted_at = threads, time.monotonic()
        return self._threads or 0

    def read(self, fetched: Fetched) -> Visit | Wall:
        """Dask gives the pages of a worker that dies to another. A page's own failure comes back as its row."""
        from distributed import KilledWorker

        page = fetched._replace(source=replace(fetched.source, inputs=[]))  # A list's other columns stay here.
        # A worker dies of a task that it cannot unpickle. A lambda is sent whole, and this one needs only Python.
        work = pickle.dumps(functools.partial(_read, _release(), self._order, page))
        try:
            future = self._client.submit(lambda work: pickle.loads(work)(), work, key=f"page-{uuid4().hex}")
            result: Visit | Wall = future.result()
        except CancelledError:
            raise self._lost() from None
        except KilledWorker:
            raise Unavailable("each worker that was given it died, perhaps for lack of memory") from None
        except ModelError:
            raise
        except Exception as error:
            self._check()
            raise ModelError(
                f"The cluster at `{self._address}` cannot run the job: {type(error).__name__}: {error!s:.300}\n"
                f"Each worker needs leadrope {_release()}."
            ) from None
        return result

    def close(self) -> None:
        self._client.close()

    def _check(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ModelError:
        return ModelError(f"The Dask scheduler at `{self._address}` is gone. What was collected is kept.")


@functools.cache
def _release() -> str:
    return version("leadrope")


# The rest runs on a worker.

_preparing = threading.Lock()
_models: dict[str, Model] = {}


def _read(release: str, order: bytes, fetched: Fetched) -> Visit | Wall:
    from distributed import get_worker

    worker = get_worker()
    try:
        if release != _release():  # Before the order is unpickled, which another release may fail to do.
            raise ModelError(f"it has leadrope {_release()}, and the job {release}.")
        with _preparing:
            reader = _reader(order, min(worker.state.nthreads, _MAX_PARALLEL))
        try:
            return reader.read(fetched)
        except Exception as error:
            return Visit.failed(fetched.source, error)
    except Exception as error:
        raise ModelError(f"The worker at {worker.address} cannot read pages: {str(error) or repr(error)}") from None


@functools.lru_cache(maxsize=4)
def _reader(pickled: bytes, parallel: int) -> PageReader:
    """The model stays for the next job."""
    order: Order = pickle.loads(pickled)
    if (key := repr((order.model, order.loading))) not in _models:
        _reader.cache_clear()
        _models.clear()  # The old one is freed once no job is using it.
        _models[key] = load(order.model, **{"parallel": parallel, **order.loading})
    if (model := _models[key]).backend.name != order.weights:
        raise ModelError(f"its `{order.model}` is {model.backend.name}, and the job's is {order.weights}.")
    threadpool_limits(1, "blas")
    return PageReader(model, form_of(order.schema, many=order.many), order.crawl, parallel, Deadline())
