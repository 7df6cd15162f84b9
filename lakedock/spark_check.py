"""Has Spark plan and answer a small query. It speaks gRPC itself, since pyspark is slow to load."""

import uuid
from urllib.parse import unquote, urlsplit

import grpc

from lakedock.errors import UnavailableError

_DEFAULT_PORT = 15002
_TIMEOUT_SECONDS = 10
_EXECUTE_PLAN = "/spark.connect.SparkConnectService/ExecutePlan"
# Spark works this out without a task, so the check does not queue behind a large load.
_QUERY = "SELECT upper(word) AS word FROM VALUES ('awake') AS words (word)"
_ANSWER = b"AWAKE"
# All checks share a session, because our server keeps each one for good.
_session_ids = ["5f0c1c1e-6b0a-4c57-9d0e-0a3d6c1b7e42"]


def check_spark(url: str, timeout: float | None = None) -> None:
    """Raise UnavailableError unless the Spark Connect server at `url` gives the right answer."""
    try:
        responses = _execute(url, _session_ids[0], timeout or _TIMEOUT_SECONDS)
    except grpc.RpcError as error:
        if "SESSION_CLOSED" not in (error.details() or ""):
            raise UnavailableError(f"Spark answers no query ({error.code().name}).") from None
        _session_ids[0] = str(uuid.uuid4())  # Another server may end idle sessions.
        check_spark(url, timeout)
    else:
        if not any(_ANSWER in response for response in responses):
            raise UnavailableError("Spark gave a wrong answer.")


def _execute(url: str, session_id: str, timeout: float) -> list[bytes]:
    address = urlsplit(url)
    if not address.hostname:
        raise UnavailableError("LAKEDOCK_SPARK_URL is not set.")
    pairs = (each.partition("=") for each in address.path.split(";")[1:] if each)
    headers = {name: unquote(value) for name, _, value in pairs}
    token, use_ssl = headers.pop("token", None), headers.pop("use_ssl", "").lower()
    if token:
        headers["authorization"] = f"Bearer {token}"
    target = address.netloc if address.port else f"{address.netloc}:{_DEFAULT_PORT}"
    options = [("grpc.enable_http_proxy", 0)]
    # As for pyspark, a token implies TLS unless the host is `localhost`.
    if use_ssl == "true" or (token and use_ssl != "false" and address.hostname != "localhost"):
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(), options)
    else:
        channel = grpc.insecure_channel(target, options)
    with channel:
        metadata = [(name.lower(), value) for name, value in headers.items()]
        execute = channel.unary_stream(_EXECUTE_PLAN)
        return list(execute(_request(session_id), timeout=timeout, metadata=metadata))


def _request(session_id: str) -> bytes:
    """An ExecutePlanRequest: `session_id`, `user_context.user_id` and `plan.root.sql.query`."""
    user = _field(1, b"lakedock-health")
    plan = _field(1, _field(10, _field(1, _QUERY.encode())))
    return _field(1, session_id.encode()) + _field(2, user) + _field(3, plan)


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field of text or a message, of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content
