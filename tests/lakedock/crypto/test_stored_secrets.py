import pytest

from lakedock.crypto.stored_secrets import EncryptionKeyError, decrypt_secret, encrypt_secret
from tests.support.pipeline import settings_with


def test_a_secret_opens_only_with_its_key_and_purpose():
    with settings_with(LAKEDOCK_ENCRYPTION_KEY="first"):
        token = encrypt_secret("source", "hunter2")
        assert "hunter2" not in token
        assert decrypt_secret("source", token) == "hunter2"
        with pytest.raises(EncryptionKeyError):
            decrypt_secret("webhook", token)
    for key, cause in (("second", "has changed"), ("", "is not set")):
        with (
            settings_with(LAKEDOCK_ENCRYPTION_KEY=key),
            pytest.raises(EncryptionKeyError, match=cause),
        ):
            decrypt_secret("source", token)
