import io
import tracemalloc

import pytest
from flask import Flask
from hypothesis import given, settings
from hypothesis import strategies as st

from lakedock.errors import InvalidError, TooLargeError
from webapp.uploads import UploadStream

END = b"\r\n--frontier--\r\n"
app = Flask(__name__)


def head(disposition=b'name="file"; filename="a.csv"'):
    return b"--frontier\r\nContent-Disposition: form-data; " + disposition + b"\r\n\r\n"


class Socket(io.RawIOBase):
    """Hands out its pieces one read at a time."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def readinto(self, buffer):
        piece = next(self.pieces, b"")
        if isinstance(piece, Exception):
            raise piece
        buffer[: len(piece)] = piece
        return len(piece)


def arriving(pieces, **environ):
    environ |= {"wsgi.input": Socket(pieces), "wsgi.input_terminated": True}
    environ["CONTENT_TYPE"] = "multipart/form-data; boundary=frontier"
    return app.test_request_context(method="POST", environ_overrides=environ)


def read_all(pieces):
    with arriving(pieces):
        upload = UploadStream()
        return b"".join(iter(lambda: upload.read(7), b""))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b"-", b"--", b"--front", b"a", b"\0"])),
    st.integers(1, 30),
)
def test_the_bytes_arrive_exactly_however_the_network_splits_them(parts, size):
    body = head() + b"".join(parts) + END
    assert read_all(body[at : at + size] for at in range(0, len(body), size)) == b"".join(parts)


def test_a_body_cut_at_any_point_never_passes_for_a_whole_file():
    body = head() + b"a,b\r\n1,2\r\n" + END
    assert read_all([body]) == b"a,b\r\n1,2\r\n"
    for length in range(len(body) - len(b"\r\n")):
        with pytest.raises(InvalidError):
            read_all([body[:length]])


def test_a_reset_connection_is_a_broken_upload():
    with pytest.raises(InvalidError, match="broke off"):
        read_all([head() + b"a,b\n", ConnectionResetError()])


def test_a_second_file_is_refused_rather_than_dropped():
    with pytest.raises(InvalidError, match="one file"):
        read_all([head() + b"a\r\n" + head() + b"b" + END])


def test_fields_around_the_file_stay_out_of_it():
    token, note = head(b'name="csrf_token"') + b"abc\r\n", head(b'name="note"') + b"hello"
    named = head('name="file"; filename="Ærø; %22x%22.csv"'.encode())
    with arriving([token + named + b"data\r\n" + note + END]):
        upload = UploadStream()
        assert (upload.name, upload.fields) == ('Ærø; "x".csv', {"csrf_token": "abc"})
        assert upload.read(100) == b"data"


def test_a_huge_field_is_refused():
    with pytest.raises(TooLargeError):
        read_all([head(b'name="note"'), *[b"x" * 100_000] * 10, END])


def test_a_declared_length_over_the_limit_is_refused_before_any_byte_is_read():
    never = [AssertionError("the body was read")]
    with arriving(never, CONTENT_LENGTH=str(10**12)), pytest.raises(TooLargeError):
        UploadStream()


def test_memory_stays_level():
    block = b"1234567,abcdefg\n" * 4096
    with arriving([head(), *[block] * 1000, END]):
        tracemalloc.start()
        upload = UploadStream()
        size = sum(map(len, iter(lambda: upload.read(1024**2), b"")))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert size == 1000 * len(block)
    assert peak < size / 10
