"""The forbidden reads, on views that are not shared with the reader, under each of the checks."""

from types import SimpleNamespace

import pytest

from lakedock.registry.db import transaction
from lakedock.sql import checks, trino
from lakedock.sql.errors import DeniedError, RefusedError
from lakedock.sql.rights import Rights
from lakedock.sql.statements import Statement
from lakedock.sql.trino import SYSTEM_USER, Context
from tests.support import sql_cases as cases
from tests.support.api import checked, random_code
from tests.support.built_views import built_view
from tests.support.sql_world import (
    ORDERS,
    actor_of,
    all_pages,
    assert_refused,
    grant,
    make_analyst,
    rows_of,
    shared_world,
    write_table,
)

pytestmark = pytest.mark.xdist_group("sql")

FORBIDDEN = (
    cases.FORBIDDEN_QUERIES | cases.FORBIDDEN_WITHOUT_PLAN | cases.FORBIDDEN_TEXT | cases.WRITES
)
CLOSED = (
    "private",
    "shared with another analyst",
    "shared with another group",
    "no longer shared",
    "shared without a grant for its folder",
    "shared without a grant for the folder of a view that it reads",
    "shared, but still holding rows of another folder",
    "read by a view that is shared",
    "shared by someone who is switched off",
)


@pytest.fixture(scope="module")
def team(admin):
    world, group = shared_world(admin), random_code()
    mine, theirs = world.mine.table, world.theirs.table
    owner, leaver = (make_analyst(admin, world.mine.vendor) for _ in range(2))
    reader = admin.make_user("analyst", groups=[group])
    grant(admin, owner, world.theirs.vendor)
    grant(admin, reader, world.mine.vendor)
    to_reader = {"user": reader.user["id"]}

    def view(source, share=None, by=owner, of=owner, **fields):
        made = built_view(of.user["id"], source, **fields)
        write_table("gold", made, ORDERS)
        if share:
            made.share = checked(by.post(f"/api/views/{made.name}/shares", json=share), 201)["id"]
        return made

    upstream, ended = view(theirs), view(mine, to_reader)
    closed = [
        view(mine),
        view(mine, {"user": world.analyst.user["id"]}),
        view(mine, {"group": random_code()}),
        ended,
        view(theirs, to_reader),
        view(upstream.table, to_reader),
        view(mine, to_reader, holds=[mine, theirs]),
        upstream,
        view(mine, to_reader, by=leaver, of=leaver),
    ]
    opened = [
        view(mine, to_reader),
        view(mine, {"group": group}),
        view(upstream.table, to_reader, admin),
    ]
    assert owner.delete(f"/api/views/{ended.name}/shares/{ended.share}").is_success
    checked(admin.patch(f"/api/users/{leaver.user['id']}", json={"active": False}), 200)
    return SimpleNamespace(
        reader=reader,
        opened=[each.table for each in opened],
        closed={name: each.table for name, each in zip(CLOSED, closed, strict=True)},
    )


def test_a_reader_lists_and_reads_just_the_views_that_are_shared(team):
    listed = rows_of(team.reader, r"SHOW TABLES LIKE 'view\_\_%' ESCAPE '\'")
    assert {name for [name] in listed} == set(team.opened)
    for table in team.opened:
        assert rows_of(team.reader, f"SELECT count(*) FROM {table}") == [[3]]


@pytest.mark.parametrize("case", FORBIDDEN.values(), ids=list(FORBIDDEN))
def test_a_share_opens_no_other_view_and_no_write(team, case):
    assert_refused(all_pages(team.reader, cases.fill(case, team.opened[0], team.closed["private"])))


@pytest.mark.parametrize("how", CLOSED)
def test_each_check_alone_refuses_a_view_that_is_not_open(team, how):
    sql, own = f"SELECT * FROM gold.{team.closed[how]}", Context(team.reader.user["email"])
    with transaction() as session:
        rights = Rights.of(session, actor_of(team.reader))
    with pytest.raises(RefusedError):
        checks.check_text(checks.read_text(sql, own), rights)
    # Trino's rules close a blocked view to the system's user too.
    with pytest.raises(RefusedError):
        checks.check_plan(Statement(sql, is_query=True), rights, Context(SYSTEM_USER))
    assert_refused(all_pages(team.reader, sql))
    with pytest.raises(DeniedError):
        trino.run(sql, own)
