"""Decides whether a command starts a job, resumes one, or would mix two."""

import os
from pathlib import Path

from leadrope.collect.journal import Header, Journal, journal_of
from leadrope.collect.outputs.output import Lines, Table
from leadrope.collect.schema import Form
from leadrope.engine.model import Model
from leadrope.errors import JobError
from leadrope.loading import load
from leadrope.models.resolve import default, is_server, named, resolve

ModelLike = Model | str | os.PathLike[str] | None


def open_job(output: Lines | Table, form: Form, task: str | None, model: ModelLike) -> Journal:
    path, has_rows = journal_of(output.path), output.path.exists() and output.path.stat().st_size > 0
    if path.exists():
        journal = Journal(path)
        try:
            change = _change(journal.header, form, task, model)
            # To delete the output is to ask for a fresh start, unless the same job has work that it would lose.
            if output.path.exists() or not (change or journal.is_finished):
                if change:
                    raise JobError(
                        f"`{output.path}` was collected {change}. Name another output, or delete it to start afresh."
                    )
                if has_rows:
                    output.check(journal)
                return journal
        except BaseException:
            journal.close()
            raise
        journal.close()
    elif has_rows:
        raise JobError(
            f"`{output.path}` exists, and no `{path.name}` beside it shows it to be a job's. "
            "It is left as it is. Name another output."
        )
    name = None if isinstance(model, Model) else _portable(named(model) or default())
    return Journal.create(
        path, Header(_outline(form), form.many, task, name, _weights(model if name is None else name))
    )


def _change(header: Header, form: Form, task: str | None, model: ModelLike) -> str | None:
    old, new = ({field[0]: field for field in fields} for fields in (header.fields, _outline(form)))
    if differing := [f"`{name}`" for name in old | new if old.get(name) != new.get(name)]:
        return f"with another schema, which differs in {', '.join(differing)}"
    if header.many != form.many:
        return f"with {'many records' if header.many else 'one record'} for each page"
    if header.task != task:
        return f"for the task {header.task!r}" if header.task else "from pages, not for a task"
    asked = model if isinstance(model, Model) else named(model)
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


def _portable(name: str) -> str:
    """A path holds from any folder."""
    return str(Path(name).resolve()) if name.lower().endswith(".gguf") and Path(name).exists() else name
