"""A model that runs on the workers of a Dask cluster.

Only its requests go there. Fetching, tools, rules and the journal stay with the job. So each host is paced as by one
client, which it is, and what one worker has read teaches the whole job.
"""

import functools
import logging
import math
import pickle
import threading
import time
from collections import Counter
from collections.abc import Generator
from concurrent.futures import CancelledError
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakKeyDictionary

from leadrope.backends.backend import Backend, Generation, Request
from leadrope.backends.output import Output
from leadrope.engine.model import Model
from leadrope.errors import ModelError
from leadrope.formatters import Prompt
from leadrope.loading import load
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.deadline import Deadline
from leadrope.system.extras import require

log = logging.getLogger("leadrope")

_CONNECT_SECONDS, _RECOUNT_SECONDS = 20, 5
_MAX_PARALLEL = 128


class ModelSpec(NamedTuple):
    """Which model the workers are to load."""

    model: str
    weights: str
    loading: dict[str, Any]


def model_on(address: str, spec: ModelSpec) -> Model:
    backend = _ClusterBackend(address, spec)
    return Model(backend, spec.loading.get("formatter") or backend.family)


class _ClusterBackend(Backend):
    def __init__(self, address: str, spec: ModelSpec) -> None:
        require("cluster", "distributed")
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot reach the Dask scheduler at `{address}`: {error}") from None
        self._address, self._spec, self.name = address, pickle.dumps(spec), spec.weights
        self._workers: dict[str, int] | None = None
        self._assigned = WeakKeyDictionary[threading.Thread, str]()
        self._counted_at, self._lock = -math.inf, threading.RLock()
        try:
            self.window, self.markers, self.template, self.constrains, self.family = self._on_a_worker("describe")
        except BaseException:
            self.close()
            raise

    @property
    def parallel(self) -> int:  # type: ignore[override]
        """Workers may come and go."""
        return sum(self._threads_by_worker().values()) or 1

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        return int(self._on_a_worker("count", prompt, continuation=continuation))

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        """A function cannot be sent, so the reply is cut here where it would have been stopped."""
        whole: Generation = self._on_a_worker("generate", replace(request, enough=None, deadline=Deadline()))
        output = Output(request)
        for piece in whole.pieces:
            if not output.stopped:
                output.add(piece.text.encode(), piece.logprob, piece.rival)
        yield output.release(last=True)
        return Generation(output.pieces(), "complete" if output.stopped else whole.ending, whole.usage)

    def close(self) -> None:
        self._client.close()

    def _on_a_worker(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Dask gives the work of a worker that dies to another."""
        from distributed import KilledWorker

        # A worker dies of a task that it cannot unpickle. A lambda is sent whole, and this one needs only Python.
        work = pickle.dumps(
            functools.partial(_serve, _release(), self._spec, pickle.dumps((method, arguments, options)))
        )
        try:
            where = {"workers": [worker], "allow_other_workers": True} if (worker := self._own_worker()) else {}
            return self._client.submit(lambda work: pickle.loads(work)(), work, key=uuid4().hex, **where).result()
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

    def _own_worker(self) -> str | None:
        """A thread keeps to one, which has its prompt in the cache."""
        with self._lock:
            threads, thread = self._threads_by_worker(), threading.current_thread()
            if threads and self._assigned.get(thread) not in threads:
                busy = Counter(worker for other, worker in self._assigned.items() if other.is_alive() and other.daemon)
                self._assigned[thread] = min(threads, key=lambda worker: busy[worker] / threads[worker])
            return self._assigned.get(thread)

    def _threads_by_worker(self) -> dict[str, int]:
        with self._lock:
            if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
                self._check()
                try:
                    workers = self._client.nthreads()
                except (OSError, CancelledError):
                    raise self._lost() from None
                if not workers and self._workers != {}:
                    log.warning("The cluster has no worker. Waiting for one.")
                self._workers, self._counted_at = workers, time.monotonic()
            return self._workers or {}

    def _check(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ModelError:
        return ModelError(f"The Dask scheduler at `{self._address}` is gone. What was collected is kept.")


@functools.cache
def _release() -> str:
    return version("leadrope")


# The rest runs on a worker.

_loading = threading.Lock()
_models: dict[bytes, Model] = {}


def _serve(release: str, spec: bytes, call: bytes) -> Any:
    from distributed import get_worker

    worker = get_worker()
    try:
        if release != _release():  # Before anything is unpickled, which another release may fail to do.
            raise ModelError(f"it has leadrope {_release()}, and the job {release}.")
        model = _model(spec, min(worker.state.nthreads, _MAX_PARALLEL))
        backend = model.backend
        method, arguments, options = pickle.loads(call)
        if method == "describe":
            return backend.window, backend.markers, backend.template, backend.constrains, model.formatter.family.name
        return getattr(backend, method)(*arguments, **options)
    except Exception as error:
        raise ModelError(f"The worker at {worker.address} cannot run the model: {str(error) or repr(error)}") from None


def _model(pickled: bytes, parallel: int) -> Model:
    """It stays for the next job."""
    spec: ModelSpec = pickle.loads(pickled)
    with _loading:
        if pickled not in _models:
            _models.clear()  # The old one is freed once no job is using it.
            _models[pickled] = load(spec.model, **{"parallel": parallel, **spec.loading})
        model = _models[pickled]
    if model.backend.name != spec.weights:
        raise ModelError(f"its `{spec.model}` is {model.backend.name}, and the job's is {spec.weights}.")
    return model
