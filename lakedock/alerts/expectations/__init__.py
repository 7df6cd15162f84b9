"""When a folder's files are due and how large they should be, and whether they were."""

from lakedock.alerts.expectations.deliveries import record_delivery
from lakedock.alerts.expectations.judging import IS_LATE, judge_all, late_among
from lakedock.alerts.expectations.saving import (
    check_expectation,
    remove_expectation,
    set_expectation,
)
from lakedock.alerts.expectations.schedule import Schedule
from lakedock.alerts.expectations.standing import Standing
from lakedock.alerts.expectations.unusual import Comparison
