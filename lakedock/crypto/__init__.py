"""Personal data: keys, tokens and the description of what to mask."""

from lakedock.crypto.keys import KEY_VARIABLE, SALT_VARIABLE, SecretError
from lakedock.crypto.protection import FORMAT_TOKEN, REDACTED, Masking, PersonalField, Protection
