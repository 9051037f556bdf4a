"""The rows' time, in the forms that instruments and agencies write, and on its own clock."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from surveys import loaded

from fieldlens.data.dataset import local_times
from fieldlens.data.new_rows import load_new
from fieldlens.data.recipe import Recipe
from fieldlens.errors import UnclearFileError, UserError
from fieldlens.splits.by_time import Temporal

HOUR = pd.Timedelta("1h")


def series(start, step, count=400):
    return pd.Series(pd.date_range(start, periods=count, freq=step, unit="us"))


HALVES, HOURS = series("2019-12-28", "30min"), series("1999-12-25", "h")
JUNE, DAYS, MONTHS = series("2022-06-03", "h"), series("2015-11-20", "D"), series("1990", "MS", 90)
ENDING = HOURS - HOUR  # hours 1 to 24 belong to the day in which they begin


def table(columns):
    frame, rng = pd.DataFrame(columns), np.random.default_rng(0)
    return frame.assign(wind=rng.gamma(2, 2, len(frame)), NO2=rng.normal(30, 5, len(frame)))


def written(times, **patterns):
    return {name: times.dt.strftime(pattern) for name, pattern in patterns.items()}


def decimal_hours(times):
    return times.dt.hour + times.dt.minute / 60


FORMS = {
    "day of year": (HALVES, written(HALVES, Yr="%Y", JDay="%j") | {"Hr": decimal_hours(HALVES)}),
    "logger without names": (HALVES, written(HALVES, c1="%Y", c2="%j", c3="%H%M")),
    "short years": (HOURS, written(HOURS, YY="%y", MM="%m", DD="%d", hh="%H", mm="%M")),
    "short years without names": (HOURS, written(HOURS, p="%y", q="%m", r="%d", s="%H")),
    "one month without names": (JUNE, written(JUNE, p="%Y", q="%m", r="%d", s="%H")),
    "another language": (DAYS, written(DAYS, dzien="%d", miesiac="%m", rok="%Y")),
    "minutes without names": (HALVES, written(HALVES, a="%m", b="%d", c="%Y", e="%H", f="%M")),
    "newest first": (DAYS[::-1], written(DAYS[::-1], p="%Y", q="%m", r="%d")),
    "month names": (DAYS, written(DAYS, Year="%Y", Month="%b", Day="%d")),
    "hours 1 to 24": (HOURS, written(ENDING, YYYYMMDD="%Y%m%d") | {"HH": ENDING.dt.hour + 1}),
    "hour without a name": (HOURS, written(HOURS, p="%d.%m.%Y", q="%H")),
    "date, hour, minute": (HALVES, written(HALVES, Date="%Y-%m-%d", Hour="%H", Min="%M")),
    "HHMMSS": (HALVES, written(HALVES, Date="%Y-%m-%d", Time="%H%M%S")),
    "months": (MONTHS, written(MONTHS, p="%Y", q="%m")),
    "compact months": (MONTHS, written(MONTHS, p="%Y%m")),
    "years": (series("1960", "YS", 40), {"Year": range(1960, 2000)}),
    "fraction of a day": (
        HOURS,
        {"Year": HOURS.dt.year, "DOY": (HOURS.dt.day_of_year + HOURS.dt.hour / 24).round(4)},
    ),
    "compact hours": (HOURS, written(HOURS, p="%Y%m%d%H")),
    "compact with a colon": (HALVES, written(HALVES, p="%Y%m%d:%H%M")),
    "colons": (HOURS, written(HOURS, p="%d:%m:%Y", q="%H:%M:%S")),
    "order in the name": (JUNE[:99], written(JUNE[:99], **{"Day (mm/dd/yyyy)": "%m/%d/%Y %H:%M"})),
    "camera": (HOURS, written(HOURS, p="%Y:%m:%d %H:%M:%S")),
    "midnight left out": (
        HOURS,
        {"p": HOURS.dt.strftime("%d/%m/%Y %H:%M").str.removesuffix(" 00:00")},
    ),
    "Unix": (HOURS, {"p": HOURS.astype(int) // 10**6}),
    "spreadsheet": (HOURS, {"p": (HOURS - pd.Timestamp("1899-12-30")) / (24 * HOUR)}),
    "end before start": (
        HOURS,
        written(HOURS + HOUR, p="%Y%m%d%H%M") | written(HOURS, q="%Y%m%d%H%M"),
    ),
    "period in a cell": (
        HOURS,
        {
            "p": HOURS.dt.strftime("%d.%m.%Y %H:%M - ")
            + (HOURS + HOUR).dt.strftime("%d.%m.%Y %H:%M")
        },
    ),
    "local, GMT and a date of change": (
        HOURS,
        written(HOURS - 5 * HOUR, **{"Date GMT": "%Y-%m-%d", "Time GMT": "%H:%M"})
        | written(HOURS, **{"Date Local": "%Y-%m-%d", "Time Local": "%H:%M"})
        | {"Changed": ["2001-03-01", "2001-04-07"] * 200},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_time_is_found_by_its_values_and_read_alike_in_one_new_row(form):
    times, columns = FORMS[form]
    frame = table(columns).reset_index(drop=True)
    dataset = loaded(frame)
    assert dataset.context["time"].tolist() == times.tolist()
    new, _ = load_new(frame.iloc[[1]], dataset.recipe)
    assert new.context["time"].tolist() == [times.iloc[1]]
    features = list(dataset.features)
    assert new.table[features].to_numpy().tolist() == [dataset.table.loc[1, features].tolist()]


def test_decimal_years():
    found = loaded(table({"p": 2001 + (np.arange(60) + 0.5) / 12})).context["time"]
    assert found.dt.to_period("M").tolist() == list(pd.period_range("2001", periods=60, freq="M"))


RNG = np.random.default_rng(3)
NO_TIMES = {
    "a clock alone": written(HOURS, Time="%H:%M:%S"),
    "seconds of the day": {"Timestamp": np.arange(36_000, 36_400)},
    "tenths of seconds": {"Time (s)": 40_000 + np.arange(400) / 10},
    "year and plot": {"Year": np.repeat(range(2001, 2011), 4), "plot": [1, 2, 3, 4] * 10},
    "year and sample": {"Year": 2020, "sample": range(1, 201)},
    "small numbers": {"built": RNG.integers(1950, 2020, 99), "rooms": RNG.integers(1, 9, 99)},
    "methane": {"CH4": 1950 + RNG.normal(size=400).cumsum()},
    "large numbers": {"bytes": np.sort(RNG.integers(4e8, 4e9, 400))},
    "site, month and day": {
        "site": np.repeat([1, 2], 365),
        **written(pd.concat([series("2021", "D", 365)] * 2, ignore_index=True), p="%m", q="%d"),
    },
}


@pytest.mark.parametrize("form", NO_TIMES)
def test_other_numbers_are_no_time(form):
    assert "time" not in loaded(table(NO_TIMES[form])).context


def test_plots_counted_within_a_day_are_no_hours():
    days = DAYS[:20].repeat(15).reset_index(drop=True)
    dataset = loaded(table({"Date": days, "plot": list(range(1, 16)) * 20}))
    assert dataset.context["time"].tolist() == days.tolist()


def test_durations_and_stray_dates_are_no_part_of_the_time():
    stray = {"Exported": "2024-05-01", "Serviced": ["2016-01-01", "2016-05-01"] + [None] * 398}
    dataset = loaded(table(written(DAYS, Year="%Y", Month="%m", Day="%d") | stray))
    assert dataset.context["time"].tolist() == DAYS.tolist()
    dataset = loaded(table({"Date": DAYS, "Time": RNG.integers(100, 9000, 400)}))
    assert dataset.context["time"].tolist() == DAYS.tolist()


def test_numbers_that_restate_the_time_are_no_features():
    decimal = MONTHS.dt.year + (MONTHS.dt.month - 0.5) / 12
    columns = written(MONTHS, year="%Y", month="%m") | {"decimal date": decimal}
    assert loaded(table(columns)).features == ("time_year", "time_month", "wind")


def test_a_local_time_is_preferred_to_its_unix_time():
    columns = {"ts": (JUNE - 9 * HOUR).astype(int) // 10**6, "At": JUNE.astype(str) + "+09:00"}
    assert loaded(table(columns)).table["At_hour"].tolist() == JUNE.dt.hour.tolist()


@pytest.mark.parametrize(
    ("name", "pattern"), [("Date", "%d%m%y"), ("Date", "%Y-%j"), ("p", "%a %b %d %H:%M:%S %Y")]
)
def test_dates_that_cannot_be_proved_stop_with_their_likely_pattern(name, pattern):
    with pytest.raises(UnclearFileError) as stop:
        loaded(table({name: DAYS.dt.strftime(pattern)}))
    assert stop.value.keys == {"dataset.time_format": pattern}


def test_a_named_zone_is_known_beyond_the_fitted_rows():
    recipe = loaded(table({"At": series("2023-01-05", "h").dt.tz_localize("Europe/Rome")})).recipe
    new, _ = load_new(table({"At": ["2023-07-01T06:00Z"]}), recipe)
    assert new.table["At_hour"].item() == 8


def test_declared_seconds_are_not_taken_for_days():
    with pytest.raises(UserError, match="split=row_block"):
        loaded(table(NO_TIMES["tenths of seconds"]), time="Time (s)")


def test_parts_give_calendar_features_unless_they_are_listed():
    frame = table(FORMS["day of year"][1])
    dataset = loaded(frame)
    assert set(dataset.features) == {"wind", "time_year", "time_month", "time_weekday", "time_hour"}
    assert dataset.table["time_weekday"].tolist() == HALVES.dt.day_of_week.tolist()
    assert loaded(frame, features=["JDay", "wind"]).features == ("JDay", "wind")


def test_the_end_of_a_period_gives_no_features():
    dataset = loaded(table({"Until": JUNE + HOUR, "Since": JUNE}))
    assert dataset.features == ("Since_weekday", "Since_hour", "wind")
    dataset = loaded(table({"Until": JUNE + HOUR, "Since": JUNE}), time="Until")
    assert dataset.features == ("Until_weekday", "Until_hour", "wind")


@pytest.mark.parametrize(
    ("patterns", "time"),
    [({"p": "%Hh %j/%Y"}, None), ({"p": "%y%m%d%H"}, "p"), ({"p": "%y%j", "q": "%H"}, ["p", "q"])],
)
def test_time_format(patterns, time):
    frame = table(written(HOURS, **patterns))
    dataset = loaded(frame, time=time, time_format=" ".join(patterns.values()))
    assert dataset.context["time"].tolist() == HOURS.tolist()
    assert load_new(frame.tail(1), dataset.recipe)[0].context["time"].item() == HOURS.iloc[-1]


@pytest.mark.parametrize("pattern", ["%Q", "%d.%m.%Y"])
def test_a_wrong_time_format_is_named(pattern):
    with pytest.raises(UserError, match=r"dataset\.time_format"):
        loaded(table(written(HOURS, p="%Hh %j/%Y")), time_format=pattern)


def test_the_likeliest_order_of_dates_is_offered():
    with pytest.raises(UnclearFileError, match="date_order=month_first"):
        loaded(table(written(JUNE[:99], p="%m/%d/%Y %H:%M")))


def test_a_day_without_a_time_of_day_is_kept_unless_its_midnight_is_taken():
    frame = table(
        {"Day": DAYS[[0, 1, 2, 2, 3]].to_numpy(), "At": [None, "6:00", "0:00", None, "9:00"]}
    )
    hours = (loaded(frame).context["time"] - DAYS[0]) / HOUR
    assert hours.to_dict() == {0: 0, 1: 30, 2: 48, 4: 81}


def test_a_day_without_a_midnight_is_kept():
    days = series("2019-09-01", "D", 20)
    dataset = loaded(table({"Day": days}), timezone="America/Santiago")
    assert local_times(dataset.context).dt.normalize().tolist() == days.tolist()


def zoned(zone, start="2023-01-10", count=1500):
    return series(start, "5h", count).dt.tz_localize("UTC").dt.tz_convert(zone)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/London", "America/Denver"])
@pytest.mark.parametrize("as_text", [False, True])
def test_new_times_are_read_on_the_clock_of_the_fitted_rows(zone, as_text):
    times, later = zoned(zone), zoned(zone, "2024-07-01", 30)
    dataset = loaded(table({"At": times.astype(str) if as_text else times}))
    assert dataset.table["At_hour"].tolist() == times.dt.hour.tolist()
    utc, elsewhere = later.dt.tz_convert("UTC"), later.dt.tz_convert("Asia/Kolkata")
    for cells in (later, later.astype(str), later.dt.tz_localize(None), utc, elsewhere.astype(str)):
        new, _ = load_new(table({"At": cells}), dataset.recipe)
        assert new.table["At_hour"].tolist() == later.dt.hour.tolist()
        assert new.context["time"].tolist() == utc.dt.tz_localize(None).tolist()


def test_sites_in_several_zones_keep_their_own_clocks():
    sites = [zoned(zone, count=50) for zone in ("Asia/Tokyo", "America/Lima")]
    dataset = loaded(table({"At": np.concatenate([times.astype(str) for times in sites])}))
    assert dataset.table["At_hour"].tolist() == [time.hour for times in sites for time in times]
    with pytest.raises(UserError, match="cannot tell"):
        load_new(table({"At": zoned("UTC", count=3)}), dataset.recipe)


def test_new_times_stop_where_the_clock_is_unknown():
    winter, summer = zoned("Europe/Rome", count=99), zoned("Europe/Rome", "2023-07-01", 9)
    for fitted in (winter.dt.tz_localize(None), winter.astype(str)):
        recipe = loaded(table({"At": fitted})).recipe
        with pytest.raises(UserError, match=r"cannot tell.*dataset\.timezone"):
            load_new(table({"At": summer.dt.tz_convert("UTC")}), recipe)
    new, _ = load_new(table({"At": summer.astype(str)}), recipe)
    assert new.table["At_hour"].tolist() == summer.dt.hour.tolist()


def test_the_first_test_date_is_on_the_files_clock():
    rows = loaded(table({"At": JUNE.dt.tz_localize("Asia/Tokyo")})).context
    for start, first in {
        "2022-06-10": "2022-06-10",
        "2022-06-10T00:00Z": "2022-06-10 09:00",
    }.items():
        [fold] = Temporal(test_from=start)(rows, 0)
        assert JUNE[fold.test[0]] == pd.Timestamp(first)


def test_columns_that_restate_the_time_are_no_features():
    when = HOURS.dt
    again = {
        "a": when.day_of_year + when.hour / 24,
        "b": when.month,
        "c": when.day,
        "d": (when.day_of_week + 1) % 7,
        "e": (HOURS + 5 * HOUR).dt.strftime("%H:%M"),
    }
    own = {"closed": (when.year == 2000) * 1, "sun": np.sin(when.hour / 24 * np.pi) * 20}
    frame = table({"at": HOURS, **again, **own})
    calendar = ["at_year", "at_month", "at_weekday", "at_hour"]
    assert list(loaded(frame).features) == [*calendar, "closed", "sun", "wind"]
    assert loaded(frame, features=["at", "a"]).features[-1] == "a"
    assert {"b", "d", "e"} <= set(loaded(frame, calendar=[]).features)


@pytest.mark.parametrize("months", [MONTHS.dt.strftime("%Y-%m"), series("1990", "ME", 90)])
def test_months_have_no_weekday(months):
    assert loaded(table({"at": months})).features == ("at_year", "at_month", "wind")


def test_a_date_of_processing_does_not_borrow_the_rows_clock():
    processed = (JUNE.dt.floor("7D") + pd.Timedelta("90D")).dt.strftime("%Y-%m-%d")
    frame = table({**written(JUNE, day="%Y-%m-%d", clock="%H:%M"), "checked": processed})
    dataset = loaded(frame, strict=True)
    assert dataset.context["time"].tolist() == JUNE.tolist()
    assert not any(name.startswith("checked") for name in dataset.features)


def test_a_run_of_format_1_still_halves_a_negative_limit():
    frame = table({"level": ["<-120", *map(str, np.linspace(-119, -70, 59).round(1))]})
    recipe = loaded(frame).recipe
    assert load_new(frame, recipe)[0].table["level"].iloc[0] == -120
    old = asdict(recipe)
    del old["notation"]["detection_limits"]
    assert load_new(frame, Recipe.from_json(old))[0].table["level"].iloc[0] == -60


@pytest.mark.parametrize("patterns", [{"on": "%d-%b-%y"}, {"yy": "%y", "month": "%m", "day": "%d"}])
def test_a_record_in_two_digit_years_may_begin_before_1969(patterns):
    days = series("1957-03-04", "23D", 900)
    frame = table(written(days, **patterns))
    dataset = loaded(frame)
    assert dataset.context["time"].tolist() == days.tolist()
    assert load_new(frame.head(2), dataset.recipe)[0].context["time"].tolist() == days[:2].tolist()


def test_a_projection_keeps_its_century():
    years = series("1969", "YS", 100)
    assert loaded(table({"on": years})).context["time"].tolist() == years.tolist()


@pytest.mark.parametrize(("step", "sites"), [("D", 1), ("7h", 1), ("D", 2)])
def test_days_and_months_that_a_spreadsheet_swapped_stop_the_run(step, sites):
    true = pd.concat([series("2021-01-01", step)] * sites, ignore_index=True)
    text = true.dt.strftime("%Y-%m-%d %H:%M")
    swapped = text.mask(true.dt.day <= 12, true.dt.strftime("%Y-%d-%m %H:%M"))
    with pytest.raises(UserError, match="Day and month seem swapped in 'at'"):
        loaded(table({"at": swapped}))
    by_day_first = text[true.dt.strftime("%d/%m/%Y").argsort(kind="stable")]
    for sound in (text, text[::-1], text.sample(frac=1, random_state=0), by_day_first):
        assert len(loaded(table({"at": sound.to_numpy()})).table) == len(true)


@pytest.mark.parametrize("names", [["MM", "DD", "HH"], ["month", "day", "hour"], ["a", "b", "c"]])
def test_a_month_is_never_taken_for_the_year(names):
    times = series("2021-01-01", "7h", 1200).dt
    rows = table(dict(zip(names, (times.month, times.day, times.hour), strict=True)))
    with pytest.raises(UserError, match="without a year"):
        loaded(rows, time=names)


def test_a_pattern_reads_hour_24_as_the_next_midnight():
    times = series("2021-01-01", "h")
    rows = table({"day": times.dt.strftime("%Y/%j"), "hour": times.dt.hour + 1})
    dataset = loaded(rows, time=["day", "hour"], time_format="%Y/%j %H")
    assert local_times(dataset.context).tolist() == (times + HOUR).tolist()
