"""SFTP on loopback: Lakedock's server, a vendor's server, and the clients that vendors use."""

import asyncio
import subprocess
import threading
from contextlib import contextmanager

import asyncssh
import paramiko


@contextmanager
def serving(listen):
    """Run the server that `listen()` starts in a thread, and give its port."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    try:
        yield server.get_port()
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def new_key(path, kind="ssh-ed25519", **options):
    """Write a private key, and return its public half."""
    key = asyncssh.generate_private_key(kind, **options)
    path.touch(0o600)
    key.write_private_key(path)
    return key.export_public_key().decode()


class OpenSsh:
    """OpenSSH's client, which knows only a key of its own and the host keys that the site shows."""

    def __init__(self, directory, email, port, host_keys):
        self.directory, self._port, self._email = directory, port, email
        self.public_key = new_key(directory / "id")
        lines = (f"[127.0.0.1]:{port} {key['publicKey']}\n" for key in host_keys)
        (directory / "known_hosts").write_text("".join(lines))

    def sftp(self, *commands):
        return self.run("sftp", "-b", "-", "127.0.0.1", input="\n".join(commands) + "\n")

    def run(self, program, *arguments, input=""):
        with self.start(program, *arguments) as process:
            output = process.communicate(input, timeout=600)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def start(self, program, *arguments):
        options = {
            "Port": self._port,
            "User": self._email,
            "BatchMode": "yes",
            "IdentityFile": self.directory / "id",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "UserKnownHostsFile": self.directory / "known_hosts",
            "StrictHostKeyChecking": "yes",
        }
        command = [program, "-F", "none", *(f"-o{k}={v}" for k, v in options.items()), *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.directory, text=True, **pipes)


@contextmanager
def paramiko_client(port, email, token):
    with paramiko.Transport(("127.0.0.1", port)) as transport:
        transport.connect(username=email, password=token)
        yield paramiko.SFTPClient.from_transport(transport)


class VendorServer:
    """A vendor's own SFTP server, whose root is `directory`."""

    password = "the vendor's password"

    def __init__(self, directory):
        self.directory = directory
        self.host_key = asyncssh.generate_private_key("ssh-ed25519")
        self.second_host_key = asyncssh.generate_private_key("ecdsa-sha2-nistp256")
        self.client_key = asyncssh.generate_private_key("ssh-ed25519")
        self.passwords_seen = []
        self.on_read = lambda file: None
        self.on_stat = lambda attributes: None

    @contextmanager
    def running(self):
        vendor = self

        class SignIn(asyncssh.SSHServer):
            def password_auth_supported(self):
                return True

            def validate_password(self, username, password):
                vendor.passwords_seen.append(password)
                return password == vendor.password

        class Files(asyncssh.SFTPServer):
            def stat(self, path):
                attributes = asyncssh.SFTPAttrs.from_local(super().stat(path))
                vendor.on_stat(attributes)
                return attributes

            def read(self, file_obj, offset, size):
                vendor.on_read(file_obj)
                return super().read(file_obj, offset, size)

        async def listen():
            allowed = self.client_key.export_public_key().decode()
            return await asyncssh.listen(
                "127.0.0.1",
                0,
                server_factory=SignIn,
                server_host_keys=[self.host_key, self.second_host_key],
                authorized_client_keys=asyncssh.import_authorized_keys(allowed),
                sftp_factory=lambda channel: Files(channel, chroot=bytes(self.directory)),
                gss_host=None,
            )

        with serving(listen) as self.port:
            yield self

    def location(self, **changes):
        key = self.host_key.export_public_key().decode()
        where = {"host": "127.0.0.1", "port": self.port, "username": "lakedock", "hostKey": key}
        return {"kind": "sftp", **where, **changes}

    def source(self, folder, **changes):
        """The body that makes this server the folder's source."""
        place = {"vendor": folder.vendor, "project": folder.project, "folder": folder.code}
        access = {"location": self.location(), "credentials": {"password": self.password}}
        return {"name": "Exports", **place, **access, **changes}
