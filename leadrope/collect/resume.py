"""Decides whether a command starts a job, resumes one, or would mix two."""

import logging
import os
from pathlib import Path

from leadrope.collect.copies import Copies
from leadrope.collect.journal import Header, Journal, journal_of
from leadrope.collect.outputs.output import JobOutput
from leadrope.collect.schema import Form
from leadrope.engine.model import Model
from leadrope.errors import JobError
from leadrope.loading import load
from leadrope.models.catalogue import catalogue
from leadrope.models.resolve import default, holds_secret, is_server, named, resolve
from leadrope.system.disk import digest_of

log = logging.getLogger("leadrope")

ModelLike = Model | str | os.PathLike[str] | None


def open_job(output: JobOutput, form: Form, task: str | None, model: ModelLike) -> Journal:
    path, has_rows = journal_of(output.path), output.path.exists() and output.path.stat().st_size > 0
    if path.exists():
        journal = Journal(path).migrated()
        try:
            change = _change(journal.header, form, task, model)
            if change and _has_nothing_to_lose(output, journal):
                output.path.unlink(missing_ok=True)
            # To delete the output is to ask for a fresh start, unless the same job has work that it would lose.
            if output.path.exists() or not (change or journal.is_finished):
                if change:
                    raise JobError(
                        f"`{output.path}` was collected {change}. Name another output, or delete it to start afresh."
                    )
                if has_rows:
                    output.check(journal)
                return journal.with_schema(form.schema)
            if _has_corrections(journal):
                advice = f"`{path}` holds your corrections. To start afresh, delete it too."
                if change:
                    raise JobError(f"`{output.path}` was collected {change}, and {advice}")
                log.warning("Writing `%s` again, since %s", output.path.name, advice)
                return journal.with_schema(form.schema)
        except BaseException:
            journal.close()
            raise
        journal.close()
    elif has_rows:
        raise JobError(
            f"`{output.path}` exists, and no `{path.name}` beside it shows it to be a job's. "
            "It is left as it is. Name another output."
        )
    name = None if isinstance(model, Model) else _portable(model) or default()
    weights = _weights(model if name is None else name)
    kept = None if name is None or holds_secret(name) else name
    Copies(output.path).clear()
    return Journal.create(
        path, Header(_outline(form), form.many, task, kept, weights, details=form.details, schema=form.schema)
    )


def name_for(header: Header, model: ModelLike) -> str:
    """What to load the job's model by. One that is named again may have moved since."""
    assert not isinstance(model, Model)
    name = _portable(model) or header.model
    assert name  # Or `open_job` would have asked for it.
    return name


def check_server(header: Header, name: str, model: Model) -> None:
    """An address stays the same when its server is given another model."""
    if is_server(name) and model.backend.name != header.weights:
        raise JobError(
            f"The job began with {header.weights}, and {name} now runs {model.backend.name}. A job keeps its model."
        )


def _has_nothing_to_lose(output: JobOutput, journal: Journal) -> bool:
    """As after a first try that failed at once, for which another model may be the cure."""
    is_blank = not (output.path.exists() and output.path.stat().st_size) or digest_of(output.path) in journal.digests
    return is_blank and next(journal.entries(), None) is None


def _has_corrections(journal: Journal) -> bool:
    return any(row.corrections for entry in journal.entries() for row in entry.rows)


def _change(header: Header, form: Form, task: str | None, model: ModelLike) -> str | None:
    old, new = ({field[0]: field for field in fields} for fields in (header.fields, _outline(form)))
    if differing := [f"`{name}`" for name in old | new if old.get(name) != new.get(name)]:
        return f"with another schema, which differs in {', '.join(differing)}"
    if header.many != form.many:
        return f"with {'many records' if header.many else 'one record'} for each page"
    if header.details != form.details:
        return f"{'with' if header.details else 'without'} the details from each item's page"
    if header.task != task:
        return f"for the task {header.task!r}" if header.task else "from pages, not for a task"
    asked = model if isinstance(model, Model) else _portable(model)
    if asked is None and header.model is None:
        return f"with the model {header.weights}, which must be given again"
    if asked is not None and asked != header.model and _weights(asked) != header.weights:
        return f"with the model {header.model or header.weights}, and a job keeps its model"
    return None


def _outline(form: Form) -> list[list[object]]:
    return [field.outline for field in form.fields]


def _weights(model: ModelLike) -> str:
    if isinstance(model, Model):
        return model.backend.name
    if is_server(named(model) or ""):
        with load(model) as remote:
            return remote.backend.name
    return resolve(model).name


def _portable(model: str | os.PathLike[str] | None) -> str | None:
    """The model that the user asked for, if any, by a name that holds from any folder."""
    if (name := named(model)) is None or (not isinstance(model, os.PathLike) and name.lower() in catalogue()):
        return name
    if not os.path.exists(path := Path(name).expanduser()):  # noqa: PTH110 (`Path.exists` raises for a long URL)
        return name
    # In the Hub's cache, a file is a link to one that is named by its hash.
    return str(path.resolve() if path.is_dir() or path.resolve().suffix == path.suffix else path.absolute())
