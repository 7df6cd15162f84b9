from datetime import date, timedelta

import pytest

from lakedock.alerts.expectations.unusual import Comparison, Sample
from lakedock.errors import FileError
from lakedock.types import FileProfile

WEEK = [1000, 1010, 990, 1005, 995, 100, 95]  # From Monday.
BIG_MONDAY = [3000, 1000, 1000, 1000, 1000, 1000, 1000]


def sample(day, rows, blanks=0, not_data=0):
    column = {"name": "qty", "header": "Qty", "blanks": blanks}
    profile = FileProfile(columns=[column], records=rows, not_data=not_data, set_aside=not_data)
    return Sample(date(2025, 3, 3) + timedelta(day), profile)


def compare(earlier, rows, within=0.5, **options):
    """Of daily files from a Monday on."""
    samples = [sample(day, each) for day, each in enumerate(earlier)]
    return Comparison(sample(len(earlier), rows), samples[::-1], rows_within=within, **options)


def is_held(comparison):
    try:
        comparison.check_size()
    except FileError as error:
        return error.code == "unusual_size"
    return False


SIZES = {  # The earlier files, the new one, whether it is held, and whether it gets a notice.
    "a tenth": ([1000] * 3, 100, True, True),
    "ten times": ([1000] * 3, 10_000, True, False),
    "no rows": ([1000] * 3, 0, True, False),
    "at the limit": ([1000] * 3, 500, False, False),
    "past the limit": ([1000] * 3, 1501, True, False),
    "too few files": ([1000] * 2, 100, False, True),
    "after a first full load": ([90_000, 100], 100, False, False),
    "one outlier": ([1000, 50_000, 1000], 1000, False, False),
    "usually empty": ([0, 0, 0], 5, False, False),
    "tiny files": ([6, 6, 6], 1, True, False),
    "a new level": ([1000] * 24 + [100] * 4, 100, False, False),
    "second quiet Saturday": (WEEK + WEEK[:5], 105, False, False),
    "a weekday as small as a Saturday": (WEEK * 3 + WEEK[:2], 100, True, True),
    "a tenth of a Saturday": (WEEK * 3 + WEEK[:5], 10, True, True),
    "big Monday": (BIG_MONDAY * 3, 3100, False, False),
    "Monday as small as other days": (BIG_MONDAY * 3, 1000, True, True),
}


@pytest.mark.parametrize(("earlier", "rows", "held", "told"), SIZES.values(), ids=list(SIZES))
def test_a_files_size_is_compared_with_its_like(earlier, rows, held, told):
    comparison = compare(earlier, rows)
    codes = [notice.code for notice in comparison.notices()]
    assert (is_held(comparison), codes) == (held, ["far_smaller"] if told else [])
    assert not is_held(compare(earlier, rows, within=None))


def test_the_message_gives_both_sizes():
    with pytest.raises(FileError, match=r"has 100 rows, where recent files have about 1,000.*50%"):
        compare([1000] * 3, 100).check_size()


def test_a_correction_may_be_as_small_as_the_file_that_it_corrects():
    assert not is_held(compare([1000] * 3, 100, replaced=sample(0, 101)))


def test_totals_and_notes_are_not_rows():
    earlier = [sample(day, 4) for day in range(3)]
    assert not is_held(Comparison(sample(3, 10, not_data=6), earlier, rows_within=0))


@pytest.mark.parametrize(
    ("before", "now", "told"),
    [
        ((100, 0), (100, 100), True),
        ((100, 50), (1000, 995), True),
        ((100, 0), (100, 50), False),
        ((100, 95), (100, 100), False),
        ((100, 50), (2, 2), False),
        ((3, 0), (100, 100), False),
        ((100, 0), (0, 0), False),
    ],
)
def test_a_column_that_is_suddenly_blank_gets_a_notice(before, now, told):
    notices = Comparison(sample(1, *now), [sample(0, *before)]).notices()
    assert [(each.code, each.column) for each in notices] == [("blank_column", "qty")] * told
