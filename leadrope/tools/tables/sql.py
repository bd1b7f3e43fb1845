"""The SQL that a model may write: any order of known words, so that it can name no column that is not there."""

import re
from collections.abc import Collection, Iterable, Mapping

_WORDS = """
select distinct from where and or not in is null like ilike between join inner left right full outer cross on using by
asc desc nulls first last limit offset union all except intersect exists case when then else end over partition rows
preceding following current row unbounded qualify filter true false interval cast try_cast extract date timestamp
integer int bigint double float decimal varchar text year quarter month week day hour minute current_date count sum
avg min max median mode stddev variance corr quantile_cont arg_max arg_min string_agg round floor ceil abs sqrt power
ln log10 greatest least coalesce nullif lower upper trim length substring replace concat contains starts_with
ends_with split_part regexp_matches strftime date_trunc date_part date_diff dayname monthname dayofweek rank
dense_rank row_number lag lead subquery cte a b c d e f g h i j k l m n o p q r s t u v w x y z t1 t2
"""
# These are refused when they run. Without them a model would answer an order to delete with some query instead.
_WRITES = ("DROP", "DELETE", "UPDATE", "INSERT", "ALTER", "CREATE")
# A name that the query itself gives may be any.
_BEFORE_ANY_NAME = ("as", "order by", "group by", "having")
_GAP = r"[ \n(),.*/%+<>=!|:-]{1,12}"
_OTHER_CHARACTERS = r"[^\n`]{0,200}"


def pattern(names: Collection[str]) -> str:
    """A regular expression that needs no backtracking: words and gaps have no character in common."""
    known = dict.fromkeys([*_cases(_WORDS.split()), *map(re.escape, names)])
    before = f"(?:{'|'.join(_cases(_BEFORE_ANY_NAME))}) "
    renaming = before + r"\(?[A-Za-z_0-9]{1,40}"
    renamed = [before + re.escape(name) for name in names if not name.isascii()]
    word = "|".join([*known, renaming, *renamed, r"[0-9]{1,18}", r"'(?:[^'\n]|'')*'"])
    opening = "SELECT|select|(?:WITH|with) (?:cte|subquery|[a-z])"
    return f"(?:{opening})(?:{_GAP}(?:{word}))+\\)*;?|(?:{'|'.join(_WRITES)}) {_OTHER_CHARACTERS}"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def examples(columns: Mapping[str, Mapping[str, str]]) -> list[tuple[str, str]]:
    """On the real table, since a weak model copies names from its examples."""
    table, kinds = next(iter(columns.items()))

    def last(*wanted: str) -> str | None:
        return next((name for name in reversed(list(kinds)) if kinds[name].startswith(wanted)), None)

    text, number, day = last("VARCHAR"), last("DOUBLE", "BIGINT", "INTEGER", "DECIMAL"), last("DATE", "TIMESTAMP")
    pairs = [("How many rows are there?", f"SELECT COUNT(*) FROM {table}")]
    if text and number:
        query = f"SELECT {text} FROM {table} GROUP BY {text} ORDER BY SUM({number}) DESC LIMIT 1"
        pairs.append((f"Which {text} has the most {number}?", query))
    if day and number:
        query = f"SELECT SUM({number}) FROM {table} WHERE YEAR({day}) = 1999 AND MONTH({day}) = 6"
        pairs.append((f"How much {number} was there in June 1999?", query))
    return [(question.replace("_", " "), f"```sql\n{query};\n```") for question, query in pairs]


def _cases(words: Iterable[str]) -> list[str]:
    return [spelling for word in words for spelling in (word, word.upper())]
