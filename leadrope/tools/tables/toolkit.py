"""The `sql` and `pandas` tools."""

import os
import re
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from leadrope import grammars
from leadrope.engine.settings import check_range
from leadrope.errors import UsageError
from leadrope.extras import require
from leadrope.messages import Context, Outcome
from leadrope.tool import Need, Script, Tool
from leadrope.tools.tables import jail, sql

if TYPE_CHECKING:
    from leadrope.tools.tables.database import Result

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
        from leadrope.tools.tables.database import Database

        if not paths:
            raise UsageError('`Tables` needs a file, such as `Tables("sales.csv")`.')
        check_range("seconds", seconds or 0, 0.01)
        self._paths, self._seconds = list(dict.fromkeys(Path(path).expanduser() for path in paths)), seconds
        self._database = Database(self._paths)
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
            need=lambda context: "no" if self._pandas_need(context) == "must" else "must",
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

        result = self._database.select(query, self._time_for(context))
        names = (name for columns in self._database.columns.values() for name in columns)
        kind = chart or (charts.wanted(context.task, result, names) if result.rows else None)
        files = [charts.draw(result, kind)] if kind and result.rows else []
        records = [dict(zip(result.columns, row, strict=True)) for row in result.rows]
        return Outcome(_shown(result), records, files, is_answer=True)

    def pandas(self, code: str, context: Context) -> Outcome:
        frames = self._database.frames()
        alias = {"df": next(iter(frames.values()))} if len(frames) == 1 else {}
        return jail.run(code, alias | frames, self._paths, self._time_for(context))

    def _time_for(self, context: Context) -> float:
        return min(self._seconds, context.caller.seconds_left) if context.caller else self._seconds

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
        return _cell(result.rows[0][0])
    if len(result.columns) == 1 and not result.is_cut and all(row == result.rows[0] for row in result.rows):
        return f"{_cell(result.rows[0][0])} (in each of {len(result.rows):,} rows)"
    lines = [" | ".join(map(_cell, row)) for row in (result.columns, *result.rows[:_SHOWN_ROWS])]
    more = len(result.rows) - _SHOWN_ROWS
    return "\n".join([*lines, *([f"… and {'over ' * result.is_cut}{more:,} more rows"] if more > 0 else [])])


def _cell(value: Any) -> str:
    if isinstance(value, float | Decimal):  # A sum of cents is not to end in 0000001.
        return f"{value:.2f}".removesuffix(".00") if abs(float(value)) >= 1e6 else f"{float(value):.10g}"
    return "NULL" if value is None else " ".join(str(value).split())
