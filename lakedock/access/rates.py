"""The limit on a caller's requests, which all web processes count in the registry.

A caller has a minute's allowance. Each request uses some up, and it refills at a steady rate.
"""

import math
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert

from lakedock.errors import TooManyError
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from registry_schema.sign_ins import RequestRate

_MINUTE = timedelta(minutes=1)


def count_request(caller: str) -> None:
    """Raise if the allowance is used up. A refused request uses none of it."""
    limit = get_settings().max_requests_per_minute
    cost, now = _MINUTE // limit, func.now()
    whole_at = func.greatest(RequestRate.whole_at, now) + cost
    count = (
        insert(RequestRate)
        .values(caller=caller, whole_at=now + cost)
        .on_conflict_do_update(
            index_elements=[RequestRate.caller],
            set_={"whole_at": whole_at},
            where=whole_at <= now + _MINUTE,
        )
    )
    with transaction() as session:
        if session.scalar(count.returning(RequestRate.caller)):
            return
        excess = select(func.extract("epoch", whole_at - now - _MINUTE))
        seconds = session.execute(excess.where(RequestRate.caller == caller)).scalar_one()
    seconds = max(1, math.ceil(seconds))
    raise TooManyError(
        f"You have sent more than {limit:,} requests a minute, so this one was not carried out. "
        f"Try again in {seconds} s.",
        code="too_many_requests",
        retry_after=seconds,
    )


def forget_idle_callers() -> None:
    idle = select(RequestRate.caller).where(RequestRate.whole_at < func.now())
    unused = RequestRate.caller.in_(idle.with_for_update(skip_locked=True))
    with transaction() as session:
        session.execute(delete(RequestRate).where(unused))
