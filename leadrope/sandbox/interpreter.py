"""Runs code in Monty, in a process of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from leadrope.sandbox.data import check_size

MAX_OUTPUT = 1_000_000
_MAX_CALLS = 1000
_NO_CALLBACK = "A tool cannot be called from `key=` or `map`. Put its results in a dict first. The fault is"


@dataclass(frozen=True)
class Execution:
    printed: str
    value: Any = None
    """Of the last expression."""
    error: str = ""
    state: bytes | None = None
    """The interpreter's, to go on from. A run that failed has none."""


def run(
    code: str,
    state: bytes | None,
    variables: Mapping[str, Any],
    functions: Mapping[str, Callable[..., Any]],
    *,
    seconds: float,
    memory: int,
) -> Execution:
    import pydantic_monty as monty

    limits = monty.ResourceLimits(
        max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=memory, max_suspensions=_MAX_CALLS
    )
    offset = datetime.now().astimezone().utcoffset()
    policy = monty.OSPolicy(timezone={"offset_seconds": int(offset.total_seconds()) if offset else 0})
    printed = monty.CollectString(MAX_OUTPUT)
    try:
        with monty.Monty(max_processes=1) as pool, pool.checkout(limits=limits, os_policy=policy) as session:
            if state:
                session.load_session(state)
            value = session.feed_run(
                code, inputs=dict(variables), external_lookup=dict(functions), print_callback=printed
            )
            check_size(value)
            return Execution(printed.output, value, state=session.dump())
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        lines = [f" in line {frame.line}: {(frame.source_line or '').strip()[:200]}" for frame in error.traceback()]
        message = error.display("type-msg")[:400]
        return Execution(
            printed.output, error=(_NO_CALLBACK if "cannot suspend" in message else message) + "".join(lines[-1:])
        )
    except MemoryError as error:
        return Execution(printed.output, error=f"MemoryError: {error}")
    except monty.MontyError as error:
        return Execution(printed.output, error=str(error))
