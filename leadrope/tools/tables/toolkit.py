"""The `sql` and `pandas` tools."""

import logging
import os
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from leadrope import grammars
from leadrope.errors import SourceError, UsageError
from leadrope.messages import Context, Outcome, any_relevant, passages_of
from leadrope.sources.folders import stamp_of
from leadrope.system.extras import require
from leadrope.system.ranges import check_range
from leadrope.text.rows import cell_text
from leadrope.tool import Need, Script, Tool
from leadrope.tools.tables import jail, sql

if TYPE_CHECKING:
    from leadrope.tools.tables.database import Result, TableDatabase

log = logging.getLogger("leadrope")

_SHOWN_ROWS, _HINTS = 50, 6
_NAMES_PANDAS = re.compile(r"\b(?:pandas|matplotlib|dataframe)\b", re.IGNORECASE)


class Tables:
    """Answers from CSV, TSV, Excel and Parquet files by read-only SQL, and by pandas where bubblewrap works.

    Args:
        paths: Each file, or each sheet of a workbook, is a table.
        seconds: For one query, or one piece of pandas code.
    """

    def __init__(self, *paths: str | os.PathLike[str], seconds: float = 30) -> None:
        require("tables", "duckdb", "pandas", "matplotlib", "python_calamine")
        if not paths:
            raise UsageError('`Tables` needs a file, such as `Tables("sales.csv")`.')
        check_range("seconds", seconds or 0, 0.01)
        self._paths, self._seconds = list(dict.fromkeys(Path(path).expanduser() for path in paths)), seconds
        self._lock = threading.Lock()
        self._stamps, self._database = self._load()
        self.outline = self._database.outline()
        """The tables and columns, as the model is shown them."""

    def tools(self) -> list[Tool]:
        columns = self._database.columns
        pattern = sql.pattern([*columns, *(column for names in columns.values() for column in names)])
        script = Script(
            "sql",
            f"Answer with one DuckDB query on these tables:\n{self.outline}",
            sql.examples(columns),
            grammars.from_regex(pattern).root,
            need=self._sql_need,
            hint=self._hint,
        )
        tools = [
            Tool(
                self.sql,
                description=f"Run one read-only DuckDB query on these tables:\n{self.outline}",
                narrow=lambda _: {"query": {"pattern": f"^(?:{pattern})$"}},
                script=script,
                times_itself=True,
                holds_data=True,
            )
        ]
        if jail.works():
            about = f"The tables are DataFrames: {', '.join(columns)}. `pd` and `plt` are imported. Print the result."
            description = f"Run Python with pandas and matplotlib, for what SQL cannot do. {about} Figures are saved."
            script = Script("python", f"Answer with pandas code. {about}\n{self.outline}", need=self._pandas_need)
            tools.append(Tool(self.pandas, description=description, script=script, times_itself=True, holds_data=True))
        return tools

    def sql(
        self, query: str, context: Context, chart: Literal["bar", "line", "scatter", "pie"] | None = None
    ) -> Outcome:
        """Run a query.

        Args:
            chart: Also draw the result, whose first column has the labels.
        """
        from leadrope.tools.tables import charts

        database = self._current()
        result = database.select(query, self._time_for(context))
        for note in database.notes_on(query):
            context.note(note)
        if len(result.rows) > _SHOWN_ROWS:
            context.note(f"The model was shown only the first {_SHOWN_ROWS} rows of a query's result.")
        names = (name for columns in database.columns.values() for name in columns)
        kind = chart or (charts.wanted(context.task, result, names) if result.rows else None)
        files = [charts.draw(result, kind)] if kind and result.rows else []
        records = [dict(zip(result.columns, row, strict=True)) for row in result.rows]
        return Outcome(_shown(result), records, files, is_answer=True)

    def pandas(self, code: str, context: Context) -> Outcome:
        database = self._current()
        frames = database.frames()
        for note in database.notes:
            context.note(note.text)
        alias = {"df": next(iter(frames.values()))} if len(frames) == 1 else {}
        return jail.run(code, alias | frames, self._paths, self._time_for(context))

    def _load(self) -> "tuple[list[str], TableDatabase]":
        from leadrope.tools.tables.database import TableDatabase

        stamps, database = list(map(stamp_of, self._paths)), TableDatabase(self._paths)
        for text in dict.fromkeys(note.text for note in database.notes):
            log.info("%s", text)
        return stamps, database

    def _current(self) -> "TableDatabase":
        """The files as they are now. The model has been told their columns, so those must still be there."""
        with self._lock:
            if list(map(stamp_of, self._paths)) != self._stamps:
                stamps, database = self._load()
                for table, columns in self._database.columns.items():
                    if lost := columns.keys() - database.columns.get(table, {}).keys():
                        raise SourceError(f"The file has changed, and `{table}` has no `{min(lost)}` now. Start again.")
                self._stamps, self._database = stamps, database
            return self._database

    def _time_for(self, context: Context) -> float:
        return min(self._seconds, context.caller.seconds_left) if context.caller else self._seconds

    def _sql_need(self, context: Context) -> Need:
        """Where a search has found something, the question may be about that."""
        if self._pandas_need(context) == "must":
            return "no"
        found = passages_of(step for step in context.steps_of_task if isinstance(step.value, list))
        return "may" if any_relevant(found) else "must"

    def _pandas_need(self, context: Context) -> Need:
        return "must" if _NAMES_PANDAS.search(context.task) and jail.works() else "no"

    def _hint(self, context: Context) -> str:
        """A weak model puts a name into the wrong column, or takes another value from the outline."""
        found = self._database.mentioned(context.task)[:_HINTS]
        return " ".join(f"({column} = {sql.literal(value)})" for column, value in found)


def _shown(result: "Result") -> str:
    """One value by itself, and anything more as a table."""
    if not result.rows:
        return "No rows match."
    if len(result.rows) == len(result.columns) == 1:
        return cell_text(result.rows[0][0])
    if len(result.columns) == 1 and not result.is_cut and all(row == result.rows[0] for row in result.rows):
        return f"{cell_text(result.rows[0][0])} (in each of {len(result.rows):,} rows)"
    lines = [" | ".join(map(cell_text, row)) for row in (result.columns, *result.rows[:_SHOWN_ROWS])]
    more = len(result.rows) - _SHOWN_ROWS
    return "\n".join([*lines, *([f"… and {'over ' * result.is_cut}{more:,} more rows"] if more > 0 else [])])
