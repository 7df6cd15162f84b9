"""Trino's JDBC driver and command line, in the versions that are tested."""

from contextlib import contextmanager

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

from lakedock_cli.stack.install import jars, java_home

JDBC = jars.Jar(
    "io.trino",
    "trino-jdbc",
    "434",
    "f5c36db021676adb077fd67ce3282b616f81df88f11e11701a66ed758d582568",
)
NEWEST_JDBC = jars.Jar(
    "io.trino",
    "trino-jdbc",
    "484",
    "46476af2968e6f3234e8b22d7e29c26e6d7213ce88ab546a29c4c318c921cd34",
)
CLI = jars.Jar(
    "io.trino",
    "trino-cli",
    "476",
    "fe4e9c7fb569cd67673afa1622945f6308e1e59bdb825419352b80887661757b",
    classifier="executable",
)


@contextmanager
def jvm_with(driver):
    """A JVM with the driver, worked from Python, so that no compiler is needed."""
    home = java_home()
    port, token, process = launch_gateway(
        classpath=str(jars.fetch(driver, home)),
        java_path=str(home / "bin" / "java"),
        javaopts=["-XX:TieredStopAtLevel=1", "-Xmx256m"],
        enable_auth=True,
        die_on_exit=True,
        return_proc=True,
    )
    gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))
    try:
        yield gateway.jvm
    finally:
        gateway.shutdown()
        process.kill()
        process.wait()


def column(results, name):
    return [results.getString(name) for _ in iter(results.next, False)]
