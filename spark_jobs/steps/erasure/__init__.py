"""Erasing one person: from the files that a folder has, and from each that comes later."""

from spark_jobs.steps.erasure.job import finish, replace_rows, search
from spark_jobs.steps.erasure.screening import (
    needs_screening,
    refuse_if_erased,
    screen,
    screen_and_remove_rows,
    search_in_force,
)
