from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas import paths, times, versions
from schemas.values import ValueType, amount, duration_text, fits, nanoseconds, normalise

SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("kind", "spellings", "canonical"),
    [
        ("duration", ["300s", "5m", "4m60s", 300 * 10**9], "5m0s"),
        ("duration", ["1.5h", "90m"], "1h30m0s"),
        ("duration", ["0", "0h", 0], "0s"),
        ("duration", [".5s", "500000us"], "500ms"),
        ("quantity", ["1024Mi", "1073741824", 2**30], "1Gi"),
        ("quantity", ["0.1", 0.1, "1e-1"], "100m"),
        ("quantity", ["0.1n", "1e-99", "1n"], "1n"),
        ("quantity", ["10.0%", "10%"], "10%"),
        ("bool", ["F", "False", "0", False, ["true", "false"]], False),
        ("int", ["0x10", "020", 16.0, "+16"], 16),
        ("float", ["5.0", 5], 5),
        ("list", ["b, a", ["b", "a,"]], ["b", "a"]),
        ("array", ["b,a"], ["b,a"]),
    ],
)
def test_equal_values_have_one_spelling(kind, spellings, canonical):
    assert [normalise(kind, value) for value in spellings] == [canonical] * len(spellings)
    assert fits(kind, canonical)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("duration", "5"),
        ("duration", "1d"),
        ("quantity", "1GB"),
        ("bool", "yes"),
        ("int", "1.5"),
        ("float", "nan"),
        ("int", "\u0663"),
        ("float", "\u0663"),
        ("int", "0x" + "f" * 17),
        ("duration", "2562048h"),
        ("quantity", "1e99"),
    ],
)
def test_a_value_that_does_not_fit_stays_as_it_is(kind, value):
    assert normalise(kind, value) == value and not fits(kind, value)


def test_values_that_are_only_close_stay_apart():
    assert normalise("quantity", "1G") != normalise("quantity", "1Gi")
    assert normalise("quantity", "10.000001%") != normalise("quantity", "10%")


WORDS = st.text("0159.,-+ emshiKG%tx", max_size=6) | st.integers() | st.booleans() | st.floats(-1e9, 1e9)


@SEEDED
@given(st.sampled_from(get_args(ValueType)), WORDS | st.lists(WORDS, max_size=3))
def test_normalising_twice_changes_nothing(kind, value):
    once = normalise(kind, value)
    assert normalise(kind, once) == once


@SEEDED
@given(st.integers(-(2**63), 2**63))
def test_a_printed_duration_reads_back(count):
    assert nanoseconds(duration_text(count)) == count


@SEEDED
@given(st.integers(0, 10**9), st.sampled_from(["", "m", "k", "Ki", "Gi", "e3"]))
def test_a_canonical_quantity_is_the_same_amount(number, suffix):
    assert amount(normalise("quantity", f"{number}{suffix}")) == amount(f"{number}{suffix}")


@SEEDED
@given(st.lists(st.text('a."\\\n é', max_size=4), max_size=4))
def test_joined_keys_split_back(keys):
    assert paths.split(paths.join(keys)) == keys


@pytest.mark.parametrize("key", ["\\x", "\\ud800"])
def test_a_typed_name_with_a_bad_escape_is_taken_as_written(key):
    assert paths.split(f'a."{key}"') == ["a", key]


@pytest.mark.parametrize("text", ["2026-03-04+01:00", "2026-03-04-01", "20260304.12"])
def test_what_follows_a_date_is_its_time_only_after_a_t_or_a_space(text):
    assert times.instant(text, 0) is None
    assert times.instant("2026-03-04 01", 0) == times.instant("20260304t01", 0) == 1772586000000


def test_flattening_quotes_dots_and_keeps_lists_and_empty_maps_whole():
    tree = {"a": {"b.c": 1, "d": [{"e": 2}], "f": {}}}
    assert paths.flatten(tree, "p") == {'p.a."b.c"': 1, "p.a.d": [{"e": 2}], "p.a.f": {}}
    assert paths.within("a.b", "a") and not paths.within("ab", "a")


@pytest.mark.parametrize(
    ("image", "release"),
    [
        ("host.example:5000/kube-apiserver:v1.33.0-eks-1", "1.33.0"),
        ("etcd:3.5.21-0@sha256:12.34", "3.5.21"),
        ("10.1.2.3:5000/etcd", None),
        ("etcd:latest", None),
    ],
)
def test_an_image_has_the_version_of_its_tag(image, release):
    assert versions.image_release(image) == release
