"""The user's tables in DuckDB, where they can only be read."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pandas as pd

from leadrope.errors import SourceError
from leadrope.sources.document import Unreadable
from leadrope.sources.isolation import isolated
from leadrope.sources.tables.sheets import TEXTS, WORKBOOKS, tables_in
from leadrope.text import words

MAX_ROWS, MAX_FRAME_CELLS = 10_000, 50_000_000
_LISTED_VALUES, _KNOWN_VALUES, _SHOWN_CHARACTERS, _SAMPLED_ROWS = 12, 1000, 30, 100_000
_CASED_ROWS = 2_000_000
_SETTINGS: dict[str, Any] = {
    "memory_limit": "2GB",
    "temp_directory": "",
    "default_collation": "nocase",  # A model does not know how a value is capitalised.
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]
    is_cut: bool


class Note(NamedTuple):
    text: str
    name: str = ""
    """The table or column that it is about. Without one, it bears on any query."""


class TableDatabase:
    """Threads may share one. Names are lower case with underscores, so that none needs quotes."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._connection = duckdb.connect(config=_SETTINGS)
        keywords = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
        self._reserved = {word for (word,) in self._connection.execute(keywords).fetchall()}
        self.columns: dict[str, dict[str, str]] = {}
        """The type of each, by table."""
        self.notes: list[Note] = []
        for path in paths:
            try:
                self._load(path)
            except (OSError, Unreadable, duckdb.Error) as error:
                raise SourceError(f"Cannot read `{path}`: {getattr(error, 'strerror', error)}.") from None
        texts = ((table, name) for table, kinds in self.columns.items() for name in kinds if kinds[name] == "VARCHAR")
        self._values = {place: self._common_values(*place) for place in texts}
        files = [str(path.resolve()) for path in paths if _is_parquet(path)]
        self._connection.execute("SET allowed_paths = ?", [[*files, *map(glob.escape, files)]])
        self._connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def select(self, query: str, seconds: float) -> Result:
        """In a thread of its own, since DuckDB may not notice Ctrl-C, or reports it as an ordinary error."""
        with self._connection.cursor() as cursor, ThreadPoolExecutor(1) as pool:
            running = pool.submit(_select, cursor, query)
            try:
                return running.result(seconds)
            except TimeoutError:
                raise SourceError(f"The query took over {seconds:g} s.") from None
            except duckdb.Error as error:
                raise SourceError(" ".join(str(error).partition("\n\nLINE")[0].split())) from None
            finally:
                while not running.done():  # An interrupt is lost on a query that has yet to begin.
                    cursor.interrupt()
                    wait([running], 0.05)

    def frames(self) -> dict[str, pd.DataFrame]:
        with self._connection.cursor() as cursor:
            tables = {table: cursor.table(table) for table in self.columns}
            if sum(len(table) * len(table.columns) for table in tables.values()) > MAX_FRAME_CELLS:
                raise SourceError(f"The tables have over {MAX_FRAME_CELLS:,} cells, too many for pandas. Use SQL.")
            return {name: table.df() for name, table in tables.items()}

    def outline(self) -> str:
        """The tables as SQL, with the values that a model could not guess."""
        return "\n".join(map(self._outline, self.columns))

    def notes_on(self, program: str) -> list[str]:
        """Those about the tables and columns that a query names. With `*`, it may use any."""
        named, uses_all = set(re.findall(r"\w+", program.lower())), bool(re.search(r"(?i)select\s+\*|\.\*", program))
        return [note.text for note in self.notes if uses_all or not note.name or note.name in named]

    def mentioned(self, text: str) -> list[tuple[str, str]]:
        """The columns and values that a text names, in any letter case unless that matters, or in the plural."""
        said = f" {' '.join(words.terms(text))} "
        found = [(column, value) for terms, column, value in self._named if f" {terms} " in said]
        exact = {(column, value.lower()) for column, value in found if value in text}
        return [(column, value) for column, value in found if value in text or (column, value.lower()) not in exact]

    @cached_property
    def _named(self) -> list[tuple[str, str, str]]:
        known = ((column, value) for (_, column), values in self._values.items() for value in values)
        return [(" ".join(words.terms(v)), column, v) for column, v in known if len(v) < 60 and words.keywords(v)]

    def _common_values(self, table: str, column: str) -> list[str]:
        query = f"""SELECT min({column}) FROM (FROM {table} LIMIT {_SAMPLED_ROWS}) WHERE {column} NOT NULL
            GROUP BY {column} ORDER BY count(*) DESC, 1 LIMIT {_KNOWN_VALUES}"""
        return [value for (value,) in self._connection.execute(query).fetchall()]

    def _outline(self, table: str) -> str:
        lines = []
        for column, kind in self.columns[table].items():
            values = [repr(value[:_SHOWN_CHARACTERS]) for value in self._values.get((table, column), ())]
            note = ", ".join(values) if len(values) <= _LISTED_VALUES else f"such as {', '.join(values[:2])}"
            lines.append(f"  {column} {kind},{note and f' -- {note}'}")
        return "\n".join([f"CREATE TABLE {table} (", *lines, ");"])

    def _load(self, path: Path) -> None:
        if _is_parquet(path):
            path.stat()
            relation = self._connection.read_parquet(glob.escape(str(path.resolve())))
            table, named = self._named_relation(path.stem, relation, relation.columns)
            named.create_view(table)
        elif path.suffix.lower() in (*TEXTS, *WORKBOOKS):
            contents = isolated(tables_in, path) if path.suffix.lower() in WORKBOOKS else tables_in(path)
            self.notes += map(Note, contents.notes)
            for name, columns, notes in contents.tables:
                frame = pd.DataFrame({f"c{n}": _series(column.values) for n, column in enumerate(columns)})
                table, named = self._named_relation(name, self._connection.from_df(frame), [c.name for c in columns])
                named.create(table)
                self.notes += (Note(text, table) for text in notes)
                self.notes += (
                    Note(text, n) for n, c in zip(self.columns[table], columns, strict=True) for text in c.notes
                )
        else:
            raise SourceError(f"`{path}` is not a table. Name a CSV, TSV, Excel or Parquet file.")

    def _named_relation(
        self, name: str, relation: duckdb.DuckDBPyRelation, header: Sequence[str]
    ) -> tuple[str, duckdb.DuckDBPyRelation]:
        columns = _distinct(self._name(given, "column") for given in header)
        table = _distinct([*self.columns, self._name(name, "table")])[-1]
        self.columns[table] = kinds = dict(zip(columns, map(str, relation.types), strict=True))
        relation = relation.project(", ".join(f"#{number} AS {column}" for number, column in enumerate(columns, 1)))
        exact = [column for column in columns if kinds[column] == "VARCHAR" and self._case_matters(relation, column)]
        return table, relation.project(", ".join(f"{c} COLLATE C AS {c}" if c in exact else c for c in columns))

    def _case_matters(self, relation: duckdb.DuckDBPyRelation, column: str) -> bool:
        """`north` beside `North` is a slip, but `ab1` beside `AB1` is another code."""
        query = f"""SELECT list(DISTINCT text) FROM (SELECT encode({column}) AS text FROM _given LIMIT {_CASED_ROWS})
            GROUP BY lower(decode(text)) HAVING count(DISTINCT text) > 1 ORDER BY min(text) LIMIT {_KNOWN_VALUES}"""
        relation.create_view("_given")
        twins = [sorted(map(bytes.decode, texts)) for (texts,) in self._connection.execute(query).fetchall()]
        self._connection.execute("DROP VIEW _given")
        codes = [texts for texts in twins if any(map(_is_code, texts))]
        if example := next(iter(codes or twins), None):
            verdict = "different values" if codes else "the same value"
            self.notes.append(
                Note(f"In column `{column}`, `{example[0]:.40}` and `{example[1]:.40}` count as {verdict}.", column)
            )
        return bool(codes)

    def _name(self, given: str, kind: str) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", given)).replace("%", " percent ")
        # Marks too, which `\w` leaves out: they are the vowels of Hindi and Thai.
        letters = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in spaced.lower())
        name = "_".join(letters.split())[:60] or "unnamed"
        return f"{name}_{kind}" if name in self._reserved else f"{kind}_{name}" if name[0].isdigit() else name


def _select(cursor: duckdb.DuckDBPyConnection, query: str) -> Result:
    statements = cursor.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise SourceError("The tables are read-only: write one SELECT.")
    rows = cursor.execute(statements[0]).fetchmany(MAX_ROWS + 1)
    return Result(_distinct(column[0] for column in cursor.description), rows[:MAX_ROWS], len(rows) > MAX_ROWS)


def _distinct(names: Iterable[str]) -> list[str]:
    """The second `total` is `total_2`."""
    taken: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}_{number}" for number in count(2))
        taken[next(one for one in chain([name], numbered) if one not in taken)] = None
    return list(taken)


def _is_code(text: str) -> bool:
    is_word = text in (text.lower(), text.upper(), text.title(), text.capitalize()) and not re.search(r"\d", text)
    return not is_word and " " not in text


def _series(values: list[Any]) -> pd.Series:
    series = pd.Series(values, dtype=object)
    return series.convert_dtypes() if series.count() else series.astype("string")


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"
