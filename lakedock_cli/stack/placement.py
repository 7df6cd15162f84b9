"""Works out from the settings where the warehouse and Spark are."""

import socket
from collections.abc import Mapping

from lakedock_cli.stack.errors import StackError


def uses_s3_warehouse(environment: Mapping[str, str]) -> bool:
    return environment.get("LAKEDOCK_WAREHOUSE_URL", "").startswith("s3://")


def uses_spark_cluster(environment: Mapping[str, str]) -> bool:
    return environment.get("LAKEDOCK_SPARK_MASTER", "").startswith("spark://")


def own_address(environment: Mapping[str, str]) -> str:
    """Where the other processes of a Spark cluster reach this one."""
    address = environment["LAKEDOCK_BIND_ADDRESS"]
    if address != "0.0.0.0":
        return address
    if not uses_spark_cluster(environment):
        return "127.0.0.1"
    try:
        address = socket.gethostbyname(socket.gethostname())
    except OSError:
        address = ""
    if not address or address.startswith("127."):  # Debian gives a machine's name 127.0.1.1.
        raise StackError(
            "The rest of the Spark cluster could not reach this machine. In /etc/hosts, give its "
            f"name, {socket.gethostname()}, its address on their network."
        )
    return address
