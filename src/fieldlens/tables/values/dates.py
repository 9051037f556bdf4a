"""Dates and times of day as people, loggers and spreadsheets write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from fieldlens.errors import Doubt, UnclearFileError, UserError
from fieldlens.tables.cells import as_text, by_distinct, captures, examples, sample
from fieldlens.tables.options import DateOrder
from fieldlens.tables.values.numeric_times import UNIT, add_hours
from fieldlens.tables.values.zones import ZONE, offsets_of, to_utc

_CLOCK = (
    r"(?:1899-12-3[01] )?"  # spreadsheets store a time of day on their day zero
    r"(?P<hour>[01]?\d|2[0-4])(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))?)"
    r"? ?(?:(?P<half>[ap])\.?m\.?|h|z|utc|gmt)?(?: ?[-–+] ?\d\d?:\d\d)?"
)
_MONTH = r"[a-zäçéû]{3,10}\.?"
# How months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "feb|f[eé]v",
    "Mar": "mar|mär|mrz|maa|mrt",
    "Apr": "apr|avr|abr",
    "May": "may|mai|mag|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|ao[uû]|ago",
    "Sep": "se[pt]",
    "Oct": "o[cktu]t",
    "Nov": "nov",
    "Dec": "d[eéi]c|dez",
}
_DAY = "|".join(
    [
        r"\d{4}[-/.:_]\d\d?[-/.:_]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)|\d\d?:\d\d?:\d{4}",
        r"\d{4}年\d\d?月\d\d?日|\d{4}[-/]\d\d|\d\d/\d{4}|\d{8}",
        rf"\d\d?\.?[- /]?{_MONTH}[- /]?(?:\d{{4}}|\d\d)|\d{{4}}[- /]{_MONTH}[- /]\d\d?",
        rf"{_MONTH} \d\d?,? \d{{4}}|{_MONTH}[- ]\d{{4}}",
    ]
)
_STAMP = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>{_DAY})"
    r"(?:(?:[T_:]|,? +| - )(?P<clock>\d[\d:.,h]*(?: ?[ap]\.?m\.?)?))?"
    rf" ?{ZONE}(?: [-–] \d.{{7,}})?"  # a period counts from its start
)
_THREE_NUMBERS = (  # with colons, only a year of four digits tells a date from a time of day
    r"(?P<first>\d\d?)[-/.:] ?(?P<second>\d\d?)(?:[-/.] ?|:\d\d)(?P<last>\d{4}|\d\d)(?:\D.*)?"
)
_ORDERS_IN_NAMES: dict[DateOrder, str] = {"day_first": r"dd\Wmm\Wyy", "month_first": r"mm\Wdd\Wyy"}
# Formats of a day whose separators have become spaces.
_PLAIN_FORMATS = ("%Y %m %d", "%Y %m", "%m %Y", "%Y%m%d")
_NAMED_FORMATS = ("%d %b %Y", "%d %b %y", "%d%b%Y", "%b %d %Y", "%Y %b %d", "%b %Y")
_ORDERED_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "day_first": ("%d %m %Y", "%d %m %y"),
    "month_first": ("%m %d %Y", "%m %d %y"),
    "year_first": ("%y %m %d",),
}


def are_dates(cells: pd.Series) -> pd.Series:
    days = captures(cells, _STAMP)["day"]
    return _days(days, *_ORDERED_FORMATS).notna()


def are_clocks(cells: pd.Series) -> pd.Series:
    return captures(cells, _CLOCK)["hour"].notna()


def orders_shown(cells: pd.Series) -> set[DateOrder]:
    """The orders that the dates prove, or else the one in a name such as "Date (dd/mm/yyyy)"."""
    name = str(cells.name).lower()
    named = {order for order, pattern in _ORDERS_IN_NAMES.items() if re.search(pattern, name)}
    return _orders_proved(cells) or named


def _orders_proved(cells: pd.Series) -> set[DateOrder]:
    """31/01/2024 proves an order, and 01/02/2024 does not."""
    if read_iso(cells.head(100).dropna()) is not None and cells.head(100).notna().any():
        return set()
    parts = captures(cells.drop_duplicates(), _THREE_NUMBERS).dropna().astype(int)
    if parts.empty:
        return set()
    first, second, last = parts["first"], parts["second"], parts["last"]
    # In 23-01-05, 23-01-06... the number that moves is hardly the year.
    if last.max() <= 31 and second.max() <= 12 and np.ptp(last) > np.ptp(first):
        return set()
    shown: dict[DateOrder, pd.Series] = {
        "year_first": (first > 31) & (last <= 31),
        "day_first": first.between(13, 31),
        "month_first": second.between(13, 31),
    }
    return {order for order, proofs in shown.items() if proofs.any()}


def read_iso(cells: pd.Series) -> pd.Series | None:
    """The quick way, if every cell is like 2024-01-31 18:30:00, all with offsets or all without."""
    for zone in (None, "UTC"):
        try:
            pa.array(cells.head(20)).cast(pa.timestamp("us", zone))  # failing on all cells is slow
            stamps = pa.array(cells).cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
        naive = pd.Series(stamps.to_numpy(zero_copy_only=False), cells.index, name=cells.name)
        return naive.dt.tz_localize(zone) if zone else naive
    return None


def by_format(cells: pd.Series, time_format: str) -> pd.Series:
    """Timestamps of the cells that follow a `strftime` pattern; in UTC if it has a zone."""
    is_zoned = "%z" in time_format.lower()

    def parse(text: pd.Series) -> pd.Series:
        def read(pattern: str) -> pd.Series:
            stamps = pd.to_datetime(text, format=pattern, errors="coerce", utc=is_zoned)
            return stamps.dt.as_unit("us")

        stamps = read(time_format)
        if "%H" in time_format and stamps.hasnans:  # hour 24 is the next midnight
            return stamps.fillna(read(time_format.replace("%H", "24")) + pd.Timedelta(days=1))
        return stamps

    try:
        return by_distinct(as_text(cells), parse)
    except (ValueError, re.error) as error:
        raise UserError(
            f"dataset.time_format: '{time_format}' is no pattern like '%d.%m.%Y %H:%M': {error}."
        ) from error


def follow_format(cells: pd.Series, time_format: str | None) -> bool:
    return bool(time_format and by_format(sample(cells), time_format).notna().mean() >= 0.8)


def parse_dates(cells: pd.Series, usual: DateOrder | None, timezone: str | None) -> pd.Series:
    """Timestamps, in UTC if the cells give zones; NaT where a cell is no date."""
    if (stamps := read_iso(cells)) is not None:
        return stamps
    return by_distinct(cells, lambda text: _parse_stamps(text, _order(text, usual), timezone))


def _order(cells: pd.Series, usual: DateOrder | None) -> DateOrder:
    shown = orders_shown(cells)
    if len(shown) == 1 and usual != "year_first":
        return shown.pop()
    parts = captures(cells, _THREE_NUMBERS).dropna().astype(int)
    doubtful = parts.index[parts["first"] != parts["second"]]
    if usual or doubtful.empty:
        return usual or "day_first"
    cause = "some put the day first and others do not" if shown else "none tells day from month"
    message = (
        f"Column '{cells.name}' holds dates such as {examples(cells[doubtful])}, and {cause}. "
        "dataset.date_order is day_first, month_first or year_first."
    )
    raise UnclearFileError(Doubt(message, {"dataset.date_order": _likeliest_order(cells)}))


def _likeliest_order(cells: pd.Series) -> DateOrder:
    """The one that reads most of the dates, and puts them closest together."""
    days = captures(cells, _STAMP)["day"].drop_duplicates()
    read = {order: _days(days, order).dropna() for order in _ORDERED_FORMATS}
    return min(read, key=lambda order: (-len(read[order]), read[order].max() - read[order].min()))


def _parse_stamps(cells: pd.Series, order: DateOrder, timezone: str | None) -> pd.Series:
    parts = captures(cells, _STAMP)
    hours = parse_clocks(parts["clock"]).where(parts["clock"].notna(), 0)
    stamps = add_hours(by_distinct(parts["day"], lambda days: _days(days, order)), hours)
    zoned = parts["zone"].notna()
    if not zoned.any():
        return stamps
    utc = add_hours(stamps, -by_distinct(parts["zone"], offsets_of)).dt.tz_localize("UTC")
    if (local := stamps[~zoned].dropna()).empty:
        return utc
    if timezone is None:
        raise UserError(
            f"Column '{cells.name}' mixes times with a zone and times without, such as "
            f"{examples(cells[local.index])}. Give their zone, as in dataset.timezone=Europe/Paris."
        )
    return utc.fillna(to_utc(local, timezone, np.ones(len(local), bool)).dt.tz_localize("UTC"))


def _days(cells: pd.Series, *orders: DateOrder) -> pd.Series:
    text = cells.str.replace(r"[-/.:_, 年月日]+", " ", regex=True).str.strip()
    if text.str.contains("[^0-9 ]").any():
        for month, beginnings in _MONTH_NAMES.items():
            text = text.str.replace(
                rf"(?i)(^|[0-9 ])(?:{beginnings})[^0-9 ]*", rf"\1{month}", regex=True
            )
    days = pd.Series(pd.NaT, cells.index, UNIT)
    ordered = [form for order in orders for form in _ORDERED_FORMATS[order]]
    for form in (*ordered, *_PLAIN_FORMATS, *_NAMED_FORMATS):
        if (left := text[days.isna()].dropna()).empty:
            break
        days = days.fillna(pd.to_datetime(left, format=form, errors="coerce").astype(UNIT))
    return days


def month_numbers(names: pd.Series) -> pd.Series:
    """1 for January, Jan or janv., and so on."""
    return by_distinct(names, lambda text: _days(text + " 2000").dt.month.astype(float))


def parse_clocks(cells: pd.Series) -> pd.Series:
    """Hours since midnight of 18:30, 18.30.00, 18h30 or 6:30 PM; a range counts from its start."""

    def parse(text: pd.Series) -> pd.Series:
        parts = captures(text, _CLOCK)
        hours, half = parts["hour"].astype(float), parts["half"].str.lower()
        hours = hours.mask(half.notna(), hours % 12 + 12 * (half == "p"))
        seconds = parts["second"].str.replace(",", ".").astype(float).fillna(0)
        return hours + parts["minute"].astype(float).fillna(0) / 60 + seconds / 3600

    return by_distinct(cells, parse)


def without_placeholders(stamps: pd.Series) -> pd.Series:
    """Databases write 0001-01-01 or 9999-12-31 for no date."""
    return stamps.where(stamps.dt.year.between(1700, 2200))
