"""PostgreSQL refuses to run as root, so under root it gets an account of its own."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

from lakedock_cli.stack.errors import StackError

# These are tried from the least privilege to the most.
# The home or the cache may lie under a directory that only root can enter, such as root's own,
# and Lakedock must not open that directory to everyone.
# Containers usually withhold the first of the two capabilities.
_CAPABILITIES = (None, "dac_read_search", "dac_override")


def give_to_database_owner(path: Path) -> None:
    if os.geteuid() == 0:
        accounts = {account.pw_name: account for account in pwd.getpwall()}
        account = accounts.get("postgres") or pwd.getpwnam("nobody")
        os.chown(path, account.pw_uid, account.pw_gid)


def as_database_owner(data: Path, command: list[str]) -> list[str]:
    """`command`, changed if need be to run as the owner of the directory `data`."""
    if os.geteuid() != 0:
        return command
    if setpriv := shutil.which("setpriv"):
        owner = data.stat()
        for capability in _CAPABILITIES:
            prefix = [setpriv, f"--reuid={owner.st_uid}", f"--regid={owner.st_gid}"]
            prefix += ["--clear-groups", "--no-new-privs"]
            if capability:
                prefix += [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"]
                prefix += ["--securebits=+no_setuid_fixup"]  # access(2) needs this to honour it.
            probe = [*prefix, "test", "-w", str(data), "-a", "-x", command[0]]
            if subprocess.run(probe, capture_output=True).returncode == 0:
                return [*prefix, *command]
    raise StackError(
        f"PostgreSQL cannot run as root, and `setpriv` could not start it as another user with "
        f"access to {data} and {command[0]}. Run Lakedock as an ordinary user, or install "
        "util-linux and put LAKEDOCK_HOME and LAKEDOCK_CACHE where every user can enter."
    )
