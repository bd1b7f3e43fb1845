"""The templates that a job has met, and the file that keeps what was learnt of them."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from leadrope.collect.extraction.field_rules import FieldRules
from leadrope.collect.extraction.rules import Rule
from leadrope.collect.extraction.templates import Template, TemplateRules
from leadrope.collect.pages.links import site_of
from leadrope.collect.pages.page import Page
from leadrope.errors import JobError
from leadrope.system.disk import as_job_error, replacing

VERSION = 2

_ALIKE, _MAX_SHAPE, _MAX_TEMPLATES = 0.5, 1000, 200
_WAIT_SECONDS = 2.0
_STORED = TypeAdapter(list[TemplateRules])


def rules_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.rules")


class Sites:
    """Threads may share one. `job` tells this job's file from one that an earlier job left."""

    def __init__(self, path: Path, job: str) -> None:
        self._path, self._job = path, job
        self._changed, self._saving = threading.Condition(), threading.Lock()
        self._templates = [Template(known, self._changed) for known in self._load()]  # Least recently used first.
        self._arriving: set[int] = set()
        self._saved = self._progress()

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Around a visit, so that a site's first page waits a moment for others to be compared with."""
        with self._changed:
            self._arriving.add(threading.get_ident())
        try:
            yield
        finally:
            self._arrived()

    def template_of(self, page: Page, *, has_structure: bool) -> Template:
        """A text or PDF has none, and is like no other."""
        site, shape = site_of(page.url), _shape_of(page)
        with self._changed:
            if has_structure and (template := self._most_like(site, shape)):
                self._templates.remove(template)
            else:
                template = Template(TemplateRules(site, sorted(shape)), self._changed)
            if has_structure:
                self._keep(template)
        template.compare(page)
        self._arrived()
        with self._changed:
            is_new = has_structure and not template.rules.pages_read
            self._changed.wait_for(lambda: not self._arriving, _WAIT_SECONDS * is_new)
        return template

    def rules_for_page(self, page: Page) -> TemplateRules | None:
        template = self._most_like(site_of(page.url), _shape_of(page))
        return template.rules if template else None

    def set_taught(self, of_field: FieldRules, taught: list[Rule]) -> None:
        """If they cannot be saved, nothing changes."""
        before, of_field.taught, self._saved = of_field.taught, taught, -1
        try:
            self.save()
        except BaseException:
            of_field.taught = before
            raise

    def save(self) -> None:
        """If anything has been learnt. A template of one page teaches nothing."""
        with self._saving:
            with self._changed:
                if (progress := self._progress()) == self._saved:
                    return
                known = [one.rules for one in self._templates if _pages_read(one.rules) > 1]
                stored = _STORED.dump_python(known, exclude_defaults=True)
            with as_job_error(self._path), replacing(self._path) as draft:
                data = {"leadrope_rules": VERSION, "job": self._job, "templates": stored}
                draft.write_text(json.dumps(data, ensure_ascii=False, indent=1), encoding="utf-8", errors="replace")
            self._saved = progress

    def _most_like(self, site: str, shape: set[str]) -> Template | None:
        likeness = {one: _likeness(one.shape, shape) for one in self._templates if one.rules.site == site}
        template = max(likeness, key=likeness.__getitem__, default=None)
        return template if template and likeness[template] >= _ALIKE else None

    def _keep(self, template: Template) -> None:
        self._templates.append(template)
        if len(self._templates) > _MAX_TEMPLATES:
            self._templates.remove(min(self._templates[:-1], key=lambda one: _worth(one.rules)))

    def _progress(self) -> int:
        return sum(count for one in self._templates if (count := _pages_read(one.rules)) > 1)

    def _arrived(self) -> None:
        with self._changed:
            self._arriving.discard(threading.get_ident())
            self._changed.notify_all()

    def _load(self) -> list[TemplateRules]:
        if not self._path.exists():
            return []
        try:
            data = json.loads(self._path.read_bytes())
            if data["leadrope_rules"] > VERSION:
                raise JobError(f"`{self._path}` was written by a newer leadrope. Upgrade to resume its job.")
            return _STORED.validate_python(data["templates"], extra="forbid") if data["job"] == self._job else []
        except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
            raise JobError(
                f"`{self._path}` does not hold a job's rules, and is left as it is. Move it away, and the job will "
                "learn its sites again."
            ) from None


def _shape_of(page: Page) -> set[str]:
    return set(list(dict.fromkeys(node.place for node in page.nodes))[:_MAX_SHAPE])


def _likeness(shape: frozenset[str], other: set[str]) -> float:
    return 2 * len(shape & other) / (len(shape) + len(other) or 1)


def _pages_read(rules: TemplateRules) -> int:
    return rules.pages_read + sum(map(_pages_read, rules.listings.values()))


def _worth(rules: TemplateRules) -> tuple[bool, bool]:
    """What the model taught can be learnt again, but not what a person did."""
    is_taught = any(one.taught for part in (rules, *rules.listings.values()) for one in part.fields.values())
    return is_taught, _pages_read(rules) > 1
