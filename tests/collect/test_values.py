import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from leadrope.text.dates import dates_in, day_first_in
from leadrope.text.locales import Habits, habits_of
from leadrope.text.numbers import decimal_mark_of, numbers_in

LOCALES = """en_US en_GB en_IN de_DE de_CH fr_FR es_ES es_MX it_IT pt_BR nl_NL pl_PL cs_CZ sk_SK hr_HR ro_RO hu_HU ru_RU
uk_UA el_GR tr_TR sv_SE da_DK nb_NO fi_FI et_EE lv_LV lt_LT ca_ES id_ID vi_VN ar_EG he_IL hi_IN zh_CN ja_JP ko_KR"""


@pytest.mark.parametrize("locale", LOCALES.split())
def test_what_a_locale_writes_is_read_back(locale):
    draw, habits = random.Random(locale), habits_of(locale)
    for _ in range(40):
        number = Decimal(draw.randrange(10 ** draw.randint(1, 9))) / 100
        spellings = [format_decimal(number, locale=locale, numbering_system="default")]
        for text in [*spellings, format_currency(number, draw.choice(["EUR", "USD", "PLN"]), locale=locale)]:
            assert [found.value for found in numbers_in(text, habits)] == [float(number)], text
        day = date(1990, 1, 1) + timedelta(draw.randrange(15_000))
        for text in (format_date(day, style, locale) for style in ("full", "long", "medium", "short")):
            assert [found.value for found in dates_in(text, habits)] == [day.isoformat()], text


@pytest.mark.parametrize(
    ("text", "value", "sure"),
    [
        ("1.299,00 zł", 1299, True),
        ("$1,299", 1299, True),
        ("1.299 €", 1299, True),
        ("1.299", 1299, False),
        ("0.125", 0.125, True),
        ("CHF 1’299.50", 1299.5, True),
        ("12,50,000", 1_250_000, True),
        ("19 99 €", 19.99, True),
        ("$2.5 million", 2_500_000, True),
        ("1.5万", 15_000, True),
        ("4K", 4000, False),
        ("£2.5m", 2_500_000, True),
        ("45 k€", 45_000, True),
        ("1万9800円", 19_800, True),
        ("$-5.00", -5, True),
        ("19€99", 19.99, True),
        ("5 m", 5, True),
        ("from −4.5", -4.5, True),
        ("A-4", 4, True),
    ],
)
def test_numbers_on_a_page_without_a_language(text, value, sure):
    assert [(found.value, found.sure) for found in numbers_in(text, Habits())] == [(value, sure)]


@pytest.mark.parametrize(
    ("text", "value", "sure"),
    [
        ("Am 3. März 2021", "2021-03-03T00:00:00", True),
        ("Sept. 21st, 2020 at 3:05 pm", "2020-09-21T15:05:00", True),
        ("2020-01-10T23:00:04-05:00", "2020-01-10T23:00:04-05:00", True),
        ("2020-01-10T23:00-05:00", "2020-01-10T23:00:00-05:00", True),
        ("1 May 2020, 10:00-11:00", "2020-05-01T10:00:00", True),
        ("01/02/2024", "2024-01-02T00:00:00", False),
        ("13/02/2024", "2024-02-13T00:00:00", True),
        ("1 listopada 2020", "2020-10-01T00:00:00", False),
    ],
)
def test_dates_on_a_page_without_a_language(text, value, sure):
    assert [(found.value, found.sure) for found in dates_in(text, Habits(), with_time=True)] == [(value, sure)]


def test_what_is_no_date_or_number():
    assert (
        dates_in(
            "30 February 2021, version 1.2.10, 5 things for 2020, 3 days ago · 1500 views, 4 out of 1200", Habits()
        )
        == []
    )
    assert list(numbers_in("1.2.3", Habits())) == []
    for text in ("€25 €19", "25 € 19 €", "25 -19 €"):
        assert [found.value for found in numbers_in(text, Habits())] == [25, 19]


def test_a_pages_own_spelling_settles_the_ambiguous_ones():
    assert (decimal_mark_of("12,50 € from 9.00 to 18.00"), decimal_mark_of("12,50 € and $3.00")) == (",", None)
    assert (day_first_in("25/12/2020"), day_first_in("12/25/2020"), day_first_in("01/02/2020")) == (True, False, None)


def test_no_text_breaks_the_readers():
    draw = random.Random(0)
    for _ in range(3000):
        text = "".join(draw.choices([*"0123456789.,' -/:eK€٣²T", "May", "2021", "年"], k=draw.randint(1, 14)))
        for found in (*numbers_in(text, Habits()), *dates_in(text, Habits(), with_time=True)):
            assert 0 <= found.start < found.end <= len(text)
