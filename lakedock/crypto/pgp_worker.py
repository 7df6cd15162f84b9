"""Decrypts one PGP message: `pgp_worker.py MESSAGE OUTPUT MOST_BYTES`, with the keys on stdin.

It is a process of its own because the library cannot bound what a compressed message unpacks to.
It is run by its path and imports nothing of ours, so that it starts at once.
"""

import json
import resource
import sys

import pysequoia

REFUSED = 3


def main(message: str, output: str, most_bytes: str) -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(most_bytes), int(most_bytes)))
    keys = json.load(sys.stdin)
    decryptor = pysequoia.Tsk.from_bytes(keys["secret"].encode()).decryptor()
    signers = keys["signers"] and pysequoia.Cert.split_bytes(keys["signers"].encode())
    try:
        # Given certificates, the library fails unless one of them has signed the message.
        pysequoia.decrypt_file(
            message, output, decryptor, (lambda ids: signers) if signers else None
        )
    except (RuntimeError, OSError) as error:
        sys.stdout.write(str(error).partition("Stack backtrace")[0])
        sys.exit(REFUSED)


if __name__ == "__main__":
    main(*sys.argv[1:])
