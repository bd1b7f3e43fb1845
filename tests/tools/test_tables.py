import datetime
import os
import random
import re
import signal
import threading
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from leadrope import Agent, Context, ToolCall, grammars
from leadrope.errors import SourceError
from leadrope.sources.tables import workbooks
from leadrope.sources.tables.sheets import tables_in
from leadrope.testing import ScriptedModel
from leadrope.tools import Tables
from leadrope.tools.tables import charts, database, jail, sql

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


def last_column(text, folder):
    """Its values, and all that is said of the table."""
    (folder / "t.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
    return read_last_column(folder / "t.csv")


def read_last_column(path):
    [table, *_], notes = tables_in(path)
    return table.columns[-1].values, " ".join([*notes, *table.notes, *table.columns[-1].notes])


@pytest.mark.parametrize(
    ("text", "values", "said"),
    [
        ("# Items,n / # 12,1 / # a comment / b,2", [1, 2], "a comment"),
        ("# saved, by Ann / a,n / x,1", [1], "above the header"),
        ("Account:,123 / Period:,May / a,n / x,1", [1], "above the header"),
        ("a,,,n / x,y,z,1 / x,y,z,2", [1, 2], ""),
        ("a,mass / ,kg / x,1 / y,2", [1, 2], ""),
        ("a,mark / Ann,absent / x,1 / y,2", [None, 1, 2], "empty: `absent`"),
        ("a, full;price, net;n / x;1,5;2,5 / y;2,5;3,5", [2.5, 3.5], ""),
        ("a,n / N,1 / N,2 / N Total,3 / S,4 / S Total,4 / Grand Total,7 / Average,2.3 / By Ann", [1, 2, 4], "left out"),
        ("a,n / Total,7 / N,3 / S,4", [3, 4], "left out"),
        ("a,n / N,3 / S,4 / ,7", [3, 4], "left out"),
        ("a,n / Shell,5 / BP,7 / Total,3", [5, 7, 3], "counted as data"),
        ("a,n / Up,1 / Total Recall,1 / Source Code,", [1, 1, None], "Total Recall"),
        ("a,n / x,5.50- / y,–2 / z,1’200.5 / w,#DIV/0!", [-5.5, -2, 1200.5, None], "#DIV/0!"),
        ("a;n / x;R$ 1.200,50 / y;1,5E+03", [1200.5, 1500], ""),
        ("a,n / x,$5 / y,€7", ["$5", "€7"], "units"),
        ("a,n / x,+4915112345678", ["+4915112345678"], ""),
        ("a,n / x,10.10.10.100", ["10.10.10.100"], ""),
        ("a,d / x,15-Jan-24 / y,15/01/68", [datetime.date(2024, 1, 15), datetime.date(1968, 1, 15)], "two digits"),
        ("a,n / N,310 / S,450 / E,120 / Итого,880", [310, 450, 120], "left out: `Итого, 880`"),
        ("a,n / N,1 / S,2 / Zus.,3 / E,4 / W,5 / Zus.,9 / Alle,12", [1, 2, 4, 5], "left out"),
        ("a,n / N,1 / S,2 / E,3 / W,9", [1, 2, 3, 9], ""),
        ("a,b,n / N,x,310 / S,y,450 / E,z,760", [310, 450, 760], ""),
        ("a,n / World,887 / N,310 / S,450 / E,127", [310, 450, 127], "`World, 887`"),
        ("a,b,n / N,x,1 / S,y,2 / E,z,7 / Media,,3.33", [1, 2, 7], "`Media, 3.33`"),
        (
            "a,b,n / N,x,10 / S,y,20 / ,c/f,30 / a,b,n / ,b/f,30 / E,z,5 / W,z,7 / V,z,1 / ,End,43",
            [10, 20, 5, 7, 1],
            "b/f",
        ),
        ("a,n / In,5 / Out,7 / , / Costs / b,m / Tea,100 / Ink,200", [5, 7], "2 tables"),
        ("a,n,,b,m / x,1,,p,10 / y,2,,q,20 / z,4,,,", [1, 2, 4], "2 tables"),
        ("a,n /  / x,1 /  / y,2 /  / z,4", [1, 2, 4], ""),
        ("a,n / Fruit / x,1 / y,5 /  / Nuts / z,4", [1, 5, 4], "`section`: `Fruit`, `Nuts`"),
        ("a,b,n / N,x,1 / ,y,5 / ,z,2 / S,x,4", [1, 5, 2, 4], "the value above it"),
        ("a,n / x,1.200 / y,950", [1200, 950], "`1.200` is read as 1200"),
        ("a,n / x,1.234 / y,2.718", [1.234, 2.718], "`1.234` is read as 1.234"),
        ("a,n / x,12 kg / y,3.5 kg", [12, 3.5], ""),
        ("a,t / x,36:30 / y,0:45 / ,37:15", [36.5, 0.75], "hours"),
        (
            "a,t / x,2024-01-01T23:00-05:00 / y,2024-01-02T01:00Z",
            [datetime.datetime(2024, 1, 2, h) for h in (4, 1)],
            "UTC",
        ),
        ('a\tunit\tn / x\t"\t1 / y\tmm\t5 / z\t"\t2', [1, 5, 2], ""),
        ('a,n / "two / lines",1 / y,5', [1, 5], ""),
        ("a,n / Rent,1000 / Food,400 / Car,350 / Fun,250", [1000, 400, 350, 250], "counted as data: `Rent"),
        ("a,n / Ann,30 / Bob,42 / Cy,25 / Max,42", [30, 42, 25, 42], "counted as data: `Max"),
        ("a,n / Ann, / Bob,5 / The Lord of the Rings: One, / Dee,7", [None, 5, None, 7], ""),
        ("a,n / Ann,5 / Bob,7 /  / Cy,pending / Dee,9 / Eve,3", [5, 7, None, 9, 3], "pending"),
        ("a,Order date / x,45306", [45306], "If it is a day"),
    ],
)
def test_nothing_is_lost_or_counted_twice_without_a_word(text, values, said, tmp_path):
    found, notes = last_column(text, tmp_path)
    assert found == values
    assert said in notes if said else not notes


def test_a_workbook_as_people_keep_it(tmp_path, monkeypatch):
    book, rows = openpyxl.Workbook(), [["Region", "Size"], ["North", 1.125], [None, "big", None, "check"], ["South", 2]]
    book.active.append(["A cover"])
    for name in ("Data", "Old"):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None, *row])
        sheet.merge_cells("B2:B3")
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    [table], notes = tables_in(tmp_path / "t.xlsx")
    assert [one.values for one in table.columns[:3]] == [
        ["North", "North", "South"],
        ["1.125", "big", "2"],
        [1.125, None, 2],
    ]
    assert "A cover" in notes[0] and "`Old`" in notes[1]
    (renamed := tmp_path / "t.xls").write_bytes((tmp_path / "t.xlsx").read_bytes())
    assert [one.values for one in tables_in(renamed).tables[0].columns] == [one.values for one in table.columns]
    monkeypatch.setattr(workbooks, "MAX_CELLS", 5)
    with pytest.raises(SourceError, match="stray cell"):
        tables_in(renamed)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(SourceError, match="unpacks"):
        tables_in(tmp_path / "t.xlsx")


def test_a_damaged_workbook_is_named(tmp_path):
    openpyxl.Workbook().save(path := tmp_path / "t.xlsx")
    data = path.read_bytes()
    version = data.index(b"PK\1\2") + 6
    path.write_bytes(data[:version] + b"\xff" + data[version + 1 :])
    with pytest.raises(SourceError, match=r"t\.xlsx.*Save it again"):
        tables_in(path)


def workbook(path, *rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path := path / "t.xlsx")
    return path


def test_formulas_without_values_are_refused_unless_they_are_only_the_totals(tmp_path):
    rows = [["Item", "Each", "Cost"], ["Tea", 2, 4], ["Ink", 3, 9]]
    assert read_last_column(workbook(tmp_path, *rows, ["All", None, "=SUM(C2:C3)"]))[0] == [4, 9]
    with pytest.raises(SourceError, match=r"`Cost` .* saved without their values"):
        tables_in(workbook(tmp_path, *rows, ["Pen", 5, "=B4*2"]))


def test_durations_hidden_rows_and_merged_cells(tmp_path):
    def change(sheet):
        for cells in ("A1:A2", "B1:C1", "D1:E1", "B3:B4"):
            sheet.merge_cells(cells)
        sheet.row_dimensions[4].hidden = True

    hours = [datetime.timedelta(hours=n) for n in (30, 1.5)]
    rows = [
        ["Kiln", "May", None, "June"],
        [None, "Fee", "Run", "Fee", "Run"],
        ["A", 9, 1, 2, hours[0]],
        ["B", None, 3, 4, hours[1]],
    ]
    [table], [note] = tables_in(workbook(tmp_path, *rows, change=change))
    assert [one.name for one in table.columns] == ["Kiln", "May Fee", "May Run", "June Fee", "June Run hours"]
    assert (table.columns[1].values, table.columns[-1].values) == ([9, None], [30, 1.5]) and "hidden" in note


@pytest.mark.parametrize(
    ("encoding", "town"), [("cp1252", "Valcœur-sur-Écrin"), ("utf-16", "Łódź"), ("cp932", "東京都")]
)
def test_a_csv_as_excel_saves_it(tmp_path, encoding, town):
    (tmp_path / "sales.csv").write_text(f"town;n\n{town};1", encoding=encoding)
    assert records(tmp_path / "sales.csv") == [{"town": town, "n": 1}]


def test_letter_case_tells_codes_apart_but_not_words(tmp_path):
    (tmp_path / "t.csv").write_text("id,town,n\nab1,Leeds,17\nAB1,LEEDS,240")
    for where, total, said in (("id = 'AB1'", "240", "different values"), ("town = 'leeds'", "257", "the same value")):
        model = ScriptedModel(f"```sql\nSELECT SUM(n) FROM t WHERE {where}\n```", formatter="smollm2")
        run = Agent(model, [Tables(tmp_path / "t.csv")]).run("How many has AB1?")
        assert run.answer == total and len(run.notes) == 1 and said in run.notes[0] and "'ab1')" not in model.prompts[0]


def test_an_edited_file_is_read_again(tmp_path):
    (file := tmp_path / "t.csv").write_text("a,n\nx,1")
    tables = Tables(file)
    file.write_text("a,n\nx,1\ny,5")
    assert tables.sql("SELECT SUM(n) FROM t", Context(("",))).text == "6"
    file.write_text("a,m\nx,1")
    with pytest.raises(SourceError, match="has no `n` now"):
        tables.sql("SELECT COUNT(*) FROM t", Context(("",)))


def test_random_tables_lose_their_totals_and_never_a_row_without_a_word(tmp_path):
    draw = random.Random(0)
    for _ in range(150):
        groups = [
            [draw.randint(1, draw.choice([9, 999])) for _ in range(draw.randint(3, 6))]
            for _ in range(draw.randint(1, 3))
        ]
        amounts, has_totals = [n for group in groups for n in group], draw.random() < 0.5
        rows = [f"r{draw.random()},{n}" for group in groups for n in (*group, *[sum(group)] * has_totals)]
        values, notes = last_column(" / ".join(["a,n", *rows]), tmp_path)
        assert values == amounts or "rows" in notes
        assert values == amounts or max(amounts) < 100 or min(amounts) < 10


def test_rows_that_only_lack_a_cell_stay(tmp_path):
    draw = random.Random(0)
    for label, most in [("2024-01-{:02}", 5), ("Player {}", 10), ("Person {}", 60)] * 30:
        rows = [f"{label.format(n + 1)},{draw.choice(['', *'ABCABCABC'])},{draw.randint(1, most)}" for n in range(28)]
        assert len(last_column(" / ".join(["a,b,n", *rows]), tmp_path)[0]) == 28


@pytest.mark.parametrize("cells", [("$12.50", "$30.25"), ("12.5", "1500"), ("SAVE10", "VIP")])
def test_a_sparse_first_column_is_not_filled(tmp_path, cells):
    (tmp_path / "t.csv").write_text("a,b\n{},Ann\n,Bob\n,Cy\n{},Dee\n,Eve".format(*cells))
    assert tables_in(tmp_path / "t.csv").tables[0].columns[0].values.count(None) == 3


def test_names_are_kept_apart_and_a_path_is_no_pattern(tmp_path, monkeypatch):
    pd.DataFrame({"नाम": [1], "#": [2]}).to_parquet(tmp_path / "p[1].parquet")
    pd.DataFrame({"other": [0]}).to_parquet(tmp_path / "p1.parquet")
    tables = Tables(tmp_path / "p[1].parquet")
    assert tables.sql("SELECT *, unnamed FROM p_1", Context(("",))).value == [{"नाम": 1, "unnamed": 2, "unnamed_2": 2}]
    monkeypatch.setattr(database, "MAX_FRAME_CELLS", 1)
    with pytest.raises(SourceError, match="too many for pandas"):
        tables.pandas("df", Context(("",)))


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("How many games were a draw?", None),
        ("Which plot has the best chart position?", None),
        ("Please plot the pieces of linen", "bar"),
        ("Revenue as a pie chart", "pie"),
    ],
)
def test_a_chart_is_drawn_only_if_asked_for(task, kind):
    assert charts.wanted(task, database.Result(["a", "n"], [("x", 1)], False), ["chart_position"]) == kind


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("day,n\n01/02/2024,1\n03/04/2024,2\n", "day or the month first"),
        ("name;n\na;1.200\nb;3.400\n", "decimals or thousands"),
        ("name,n\na,1.200\nb,3.400\n", "decimals or thousands"),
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


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_run_and_not_only_the_query(sales):
    threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sales.sql("SELECT sum(range) FROM range(1e13::BIGINT)", Context(("",)))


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
df.revenue.plot().figure.savefig("chart.png")
plt.close()"""
    outcome = sales.pandas(code, Context(("",)))
    assert outcome.text == "1197.5 ['sales.csv'] False None\nFalse ['lo']" and os.getenv("SECRET")
    assert outcome.files[0].data.startswith(b"\x89PNG")


@needs_jail
def test_pandas_has_limits():
    assert "MemoryError" in jail.run("bytearray(10**10)", {}, [], 30).text
    with pytest.raises(SourceError, match="took over"):
        jail.run("while True: pass", {}, [], 0.3)


@pytest.mark.parametrize(
    ("reply", "verdict", "answer"),
    [("It is 1200.", "Yes", "It is 1200."), ("It is 1300.", "Yes", "1200"), ("Not 1200.", "No", "1200")],
)
def test_an_answer_that_the_result_does_not_support_gives_way_to_the_result(tmp_path, reply, verdict, answer):
    (tmp_path / "sales.csv").write_text("amount\n500\n700\n")
    model = ScriptedModel(ToolCall("sql", {"query": "SELECT SUM(amount) FROM sales"}), reply, verdict)
    model.policy = replace(model.policy, least_support=0.5)
    assert Agent(model, [Tables(tmp_path / "sales.csv")]).run("What is the total?").answer == answer
