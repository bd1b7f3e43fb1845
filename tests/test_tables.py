import datetime
import os
import random
import re

import openpyxl
import pandas as pd
import pytest

from leadrope import Agent, Context, ToolCall, grammars
from leadrope.errors import SourceError
from leadrope.testing import ScriptedModel
from leadrope.tools import Tables
from leadrope.tools.tables import jail, sql

CLEAN = (
    "Order Date,Region,Zip,Revenue\n2024-03-01,North,01234,1200.5\n2024-03-15,South,98765,-3\n2024-12-02,North,55555,\n"
)
ROWS = [
    (datetime.date(2024, 3, 1), "North", "01234", 1200.5),
    (datetime.date(2024, 3, 15), "South", "98765", -3),
    (datetime.date(2024, 12, 2), "North", "55555", None),
]
RECORDS = [dict(zip(["order_date", "region", "zip", "revenue"], row, strict=True)) for row in ROWS]
SAVED = {
    "clean": CLEAN,
    "tabs and a BOM": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "title, blanks and a total": "Sales report\n,,,\n" + CLEAN.replace("\n", "\n\n") + "Total,,,1197.5\nSource: us\n",
    "German": "ORDER DATE;REGION;ZIP;REVENUE\n01.03.2024;North;01234;1.200,50 €\n15.03.2024;South;98765;-3,00 €\n"
    "02.12.2024;North;55555;-\n",
    "American": 'OrderDate,Region,Zip,Revenue,\n3/1/24,North,01234,"$1,200.50",\n3/15/24, South ,98765,($3.00),\n'
    "12/2/24,North,55555,N/A,\n",
    "words": CLEAN.replace("2024-03-01", "1 March 2024").replace("2024-03-15", '"Mar 15, 2024"'),
}
needs_jail = pytest.mark.skipif(not jail.works(), reason="needs bubblewrap, and leave to make namespaces")


def records(path):
    return Tables(path).sql("SELECT * FROM sales", Context(("",))).value


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    (path := tmp_path_factory.mktemp("tables") / "sales.csv").write_text(CLEAN)
    return Tables(path, seconds=20)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_same_rows(form, tmp_path):
    (tmp_path / "Sales.CSV").write_text(SAVED[form], encoding="utf-8", newline="")
    assert records(tmp_path / "Sales.CSV") == RECORDS


def test_so_do_a_workbook_and_parquet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales report"], [], CLEAN.partition("\n")[0].split(","), *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "sales.xlsx")
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "sales.parquet")
    assert records(tmp_path / "sales.xlsx") == records(tmp_path / "sales.parquet") == RECORDS


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("day,n\n01/02/2024,1\n03/04/2024,2\n", "day or the month first"),
        ("name;n\na;1.200\nb;3.400\n", "decimals or thousands"),
        ("a,b\n1,2\n3,4,5\n", "has 3 cells"),
        ("a,1.5\nb,2.5\n", "no header"),
        ("a,b\n", "no rows"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_reason(text, reason, tmp_path):
    (tmp_path / "sales.csv").write_text(text)
    with pytest.raises(SourceError, match=reason):
        Tables(tmp_path / "sales.csv")


@pytest.mark.parametrize(
    "query",
    [
        "DROP TABLE sales",
        "SELECT 1; DELETE FROM sales",
        f"SELECT * FROM read_text('{__file__}')",
        "SELECT getenv('PATH')",
        "SET enable_external_access = true",
        "COPY sales TO 'stolen.csv'",
    ],
)
def test_a_query_can_only_read_the_tables(sales, query):
    with pytest.raises(SourceError):
        sales.sql(query, Context(("",)))
    assert sales.sql("SELECT count(*) FROM sales", Context(("",))).text == "3"


def test_a_long_query_is_stopped(tmp_path):
    (tmp_path / "sales.csv").write_text(CLEAN)
    with pytest.raises(SourceError, match="took over"):
        Tables(tmp_path / "sales.csv", seconds=0.1).sql("SELECT sum(range) FROM range(1e13::BIGINT)", Context(("",)))


def test_the_model_sees_a_refused_drop_and_goes_on_to_a_chart(sales, tmp_path):
    query = "SELECT region, SUM(revenue) AS total FROM sales WHERE region = 'north' GROUP BY region"
    calls = ToolCall("sql", {"query": "DROP TABLE sales"}), ToolCall("sql", {"query": query, "chart": "bar"})
    model = ScriptedModel(*calls, "There.")
    run = Agent(model, [sales], files=tmp_path).run("Go")
    assert "read-only" in model.prompts[1] and "North | 1200.5" in run.steps[1].result
    assert run.files[0].read_bytes().startswith(b"\x89PNG")
    assert not any(request.preamble for request in model.backend.requests)


def test_a_weak_model_is_held_to_the_real_names(sales):
    model = ScriptedModel("```sql\nSELECT COUNT(*)\nFROM sales;\n```", formatter="smollm2")
    assert Agent(model, [sales]).run("How many in the south?").answer == "3"
    assert "(region = 'South')" in model.prompts[0]
    assert not model.backend.requests[0].grammar.accepts("```sql\nSELECT amount FROM sales\n```")


def test_the_grammar_and_the_check_agree():
    pattern, draw = sql.pattern(["sales", "größe"]), random.Random(0)
    grammar = grammars.from_regex(pattern)
    parts = ["sales", "größe", "nope", "AS", "SUM(", ")", "'a''b'", "12", "ORDER BY", ",", "*", "FROM"]
    queries = ["SELECT " + " ".join(draw.choices(parts, k=draw.randint(1, 4))) for _ in range(150)]
    verdicts = [grammar.accepts(query) for query in queries]
    assert verdicts == [bool(re.fullmatch(pattern, query)) for query in queries] and len(set(verdicts)) == 2


@needs_jail
def test_pandas_sees_only_the_named_files(sales, monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    code = f"""import os, socket
print(sales.revenue.sum(), os.listdir(), os.path.exists({__file__!r}), os.getenv("SECRET"))
print(os.access("sales.csv", os.W_OK), [name for _, name in socket.if_nameindex()])
df.revenue.plot()"""
    outcome = sales.pandas(code, Context(("",)))
    assert outcome.text == "1197.5 ['sales.csv'] False None\nFalse ['lo']" and os.getenv("SECRET")
    assert outcome.files[0].data.startswith(b"\x89PNG")


@needs_jail
def test_pandas_has_limits():
    assert "MemoryError" in jail.run("bytearray(10**10)", {}, [], 30).text
    with pytest.raises(SourceError, match="took over"):
        jail.run("while True: pass", {}, [], 0.3)
