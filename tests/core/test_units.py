import pytest

from advisor.core.units import format_span, format_time, parse_as, parse_percent


@pytest.mark.parametrize(
    ("typed", "dimension", "value"),
    [
        ("5us", "time", 5000),
        ("5 µs", "time", 5000),
        ("1.5S", "time", 1.5e9),
        ("0", "time", 0),
        ("64MiB", "size", 64 * 2**20),
        ("1 GB", "size", 1e9),
        ("10 %", "share", 0.1),
        ("1e6", "number", 1e6),
        ("1_000", "number", 1000),
    ],
)
def test_quantities(typed, dimension, value):
    assert parse_as(typed, dimension) == value


@pytest.mark.parametrize("typed", ["5", "5KiB", "1,5ms", "fast", "1e999s", "nan"])
def test_a_time_needs_a_number_and_its_unit(typed):
    with pytest.raises(ValueError, match="a time such as"):
        parse_as(typed, "time")


@pytest.mark.parametrize("typed", ["-1", "nan", "5ms", "5%%"])
def test_a_gate_refuses_what_is_no_percentage(typed):
    with pytest.raises(ValueError, match="not a percentage"):
        parse_percent(typed)


def test_rounding_moves_to_the_next_unit():
    assert [format_time(ns) for ns in (999_960, 1_500, 107_300_000)] == ["1 ms", "1.5 us", "107 ms"]


def test_a_short_span_late_in_a_run_keeps_its_ends_apart():
    assert format_span(60_000_001_000, 60_000_003_000) == "60.0000010-60.0000030 s"
