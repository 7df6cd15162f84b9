"""Building saved views, and erasing them when their sources must be."""

from spark_jobs.steps.views.building import build
from spark_jobs.steps.views.erasing import erase_downstream
