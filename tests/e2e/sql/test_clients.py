"""Stock clients, connected as docs/analysts.md says."""

import datetime
import decimal
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa
import trino
from py4j.protocol import Py4JJavaError
from trino.auth import BasicAuthentication, JWTAuthentication
from trino.transaction import IsolationLevel

from tests.support.java_clients import JDBC, NEWEST_JDBC, column, jvm_with

pytestmark = pytest.mark.xdist_group("sql")  # These run no job, so either worker may take them.

MANY = "SELECT a FROM UNNEST(sequence(1, 300)) s(a) CROSS JOIN UNNEST(sequence(1, 1000)) t(b)"


def connect(api, **options):
    options = {"auth": JWTAuthentication(api.token), "allow_insecure_auth": True} | options
    return trino.dbapi.connect(str(api.base_url), catalog="lake", schema="gold", **options)


@pytest.mark.parametrize("legacy", [None, True], ids=["EXECUTE IMMEDIATE", "PREPARE"])
def test_the_python_client_with_parameters(world, legacy):
    cursor = connect(world.analyst, legacy_prepared_statements=legacy).cursor()
    sql = world.fill("SELECT id, ? FROM {mine} WHERE city <> ? AND day > ? AND id IN (?, ?)")
    price = decimal.Decimal("1.10")
    cursor.execute(sql, [price, "it's", datetime.date(2024, 1, 1), 1, 3])
    assert cursor.fetchall() == [[3, price]]


def test_the_token_works_as_a_password_and_a_refusal_is_a_trino_error(world):
    email = world.analyst.user["email"]
    auth = BasicAuthentication(email, world.analyst.token)
    cursor = connect(world.analyst, user=email, auth=auth).cursor()
    assert len(cursor.execute(MANY).fetchall()) == 300_000
    with pytest.raises(trino.exceptions.TrinoUserError, match="may not read it"):
        cursor.execute(world.fill("SELECT * FROM {theirs}"))
    with pytest.raises(trino.exceptions.HttpError, match="401"):
        connect(world.analyst, auth=JWTAuthentication("wrong")).cursor().execute("SELECT 1")


def test_use_describe_and_cancel(world):
    cursor = connect(world.analyst).cursor()
    cursor.execute("USE lake.silver").fetchall()
    assert cursor.execute(world.fill("DESCRIBE {mine}")).fetchall()[-1][0] == "_row_id"
    assert cursor.describe(world.fill("SELECT city FROM {mine}"))[0].type == "varchar"
    assert cursor.execute(MANY).fetchone()
    cursor.cancel()


def test_sqlalchemy_reflection_and_pandas(world):
    url = world.analyst.base_url
    engine = sa.create_engine(
        f"trino://{url.host}:{url.port}/lake/gold",
        connect_args={
            "auth": JWTAuthentication(world.analyst.token),
            "http_scheme": "http",
            "allow_insecure_auth": True,
        },
    )
    metadata = sa.MetaData()
    metadata.reflect(engine)
    assert list(metadata.tables) == [world.mine.table]
    table = metadata.tables[world.mine.table]
    assert [str(column.type) for column in table.c] == ["BIGINT", "VARCHAR", "DOUBLE", "DATE"]
    frame = pd.read_sql(sa.select(table).where(table.c.city == "Oslo"), engine)
    assert frame["amount"].sum() == 4.0
    assert len(pd.read_sql(world.mine.table, engine)) == 3


def test_a_session_has_its_time_zone_properties_and_transactions(world):
    connection = connect(world.analyst, isolation_level=IsolationLevel.READ_COMMITTED)

    def run(sql, *values):
        return connection.cursor().execute(world.fill(sql), values or None).fetchall()

    run("SET TIME ZONE 'Asia/Tokyo'")
    run("SET SESSION join_distribution_type = 'BROADCAST'")
    assert connection.transaction.id != "NONE"
    assert run("SELECT current_timezone()") == [["Asia/Tokyo"]]
    connection.commit()
    run("SET TIME ZONE LOCAL")
    assert run("SELECT current_timezone()") != [["Asia/Tokyo"]]
    assert world.mine.table in run("EXPLAIN SELECT * FROM {mine} WHERE id = ?", 1)[0][0]
    assert run("SHOW FUNCTIONS LIKE 'upper'")[0][0] == "upper"
    with pytest.raises(trino.exceptions.TrinoUserError, match="not allowed"):
        run("DELETE FROM {mine}")
    connection.rollback()


@pytest.fixture(
    scope="module",
    params=[JDBC, pytest.param(NEWEST_JDBC, marks=pytest.mark.clients)],
    ids=lambda jar: jar.version,
)
def java(request, stack):
    with jvm_with(request.param) as jvm:
        yield jvm


@pytest.mark.parametrize("sent_as", ["accessToken", "password", "extraCredentials"])
def test_the_jdbc_driver(world, java, tls_site, sent_as):
    properties = java.java.util.Properties()
    properties.setProperty("user", world.analyst.user["email"])
    if sent_as == "extraCredentials":
        address = f"127.0.0.1:{world.analyst.base_url.port}/lake/gold"
        properties.setProperty(sent_as, f"token:{world.analyst.token}")
    else:
        address = f"127.0.0.1:{tls_site.port}/lake/gold?SSL=true&SSLVerification=NONE"
        properties.setProperty(sent_as, world.analyst.token)
    driver = java.io.trino.jdbc.TrinoDriver()
    with closing(driver.connect(f"jdbc:trino://{address}", properties)) as connection:
        about = connection.getMetaData()
        assert column(about.getTables("lake", "gold", "%", None), "TABLE_NAME") == [
            world.mine.table
        ]
        assert "city" in column(about.getColumns("lake", "gold", world.mine.table, "%"), 4)
        assert about.getDatabaseProductVersion()

        prepared = connection.prepareStatement(world.fill("SELECT city FROM {mine} WHERE id = ?"))
        prepared.setLong(1, 3)
        assert prepared.getMetaData().getColumnName(1) == "city"
        assert column(prepared.executeQuery(), "city") == ["Rome"]
        prepared.close()

        wide = "SELECT rpad('x', 50000, 'y') AS t, a FROM UNNEST(sequence(1, 100)) s(a)"
        assert len(column(connection.createStatement().executeQuery(wide), "a")) == 100
        with pytest.raises(Py4JJavaError, match="may not read it"):
            connection.createStatement().executeQuery(world.fill("SELECT * FROM {theirs}"))

        connection.setAutoCommit(False)
        connection.createStatement().execute("SET TIME ZONE 'Asia/Tokyo'")
        zone = connection.createStatement().executeQuery("SELECT current_timezone()")
        assert column(zone, 1) == ["Asia/Tokyo"]
        connection.commit()
        explain = connection.prepareStatement(world.fill("EXPLAIN SELECT ? FROM {mine}"))
        explain.setLong(1, 3)
        assert world.mine.table in column(explain.executeQuery(), "Query Plan")[0]
        connection.rollback()
