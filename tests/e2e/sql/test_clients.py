"""Stock clients, connected as docs/analysts.md says."""

import datetime
import decimal
import threading
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa
import trino
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError
from trino.auth import BasicAuthentication, JWTAuthentication
from werkzeug.serving import make_server, make_ssl_devcert

from lakedock_cli.stack.install import jars, java_home
from webapp import create_app

pytestmark = pytest.mark.xdist_group("sql")  # These run no job, so either worker may take them.

JDBC = jars.Jar(
    "io.trino",
    "trino-jdbc",
    "434",
    "f5c36db021676adb077fd67ce3282b616f81df88f11e11701a66ed758d582568",
)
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


@pytest.fixture(scope="module")
def java(stack):
    """A JVM with the driver, worked from Python, so that no compiler is needed."""
    home = java_home()
    port, token, process = launch_gateway(
        classpath=str(jars.fetch(JDBC, home)),
        java_path=str(home / "bin" / "java"),
        javaopts=["-XX:TieredStopAtLevel=1", "-Xmx256m"],
        enable_auth=True,
        die_on_exit=True,
        return_proc=True,
    )
    gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))
    yield gateway.jvm
    gateway.shutdown()
    process.kill()
    process.wait()


@pytest.fixture(scope="module")
def tls_port(stack, tmp_path_factory):
    certificate = make_ssl_devcert(str(tmp_path_factory.mktemp("tls") / "site"), "localhost")
    server = make_server("127.0.0.1", 0, create_app(), threaded=True, ssl_context=certificate)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server.port
    server.shutdown()


def column(results, name):
    return [results.getString(name) for _ in iter(results.next, False)]


@pytest.mark.parametrize("sent_as", ["accessToken", "password", "extraCredentials"])
def test_the_jdbc_driver(world, java, tls_port, sent_as):
    properties = java.java.util.Properties()
    properties.setProperty("user", world.analyst.user["email"])
    if sent_as == "extraCredentials":
        address = f"127.0.0.1:{world.analyst.base_url.port}/lake/gold"
        properties.setProperty(sent_as, f"token:{world.analyst.token}")
    else:
        address = f"127.0.0.1:{tls_port}/lake/gold?SSL=true&SSLVerification=NONE"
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
