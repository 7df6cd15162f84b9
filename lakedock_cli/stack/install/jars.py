"""Jars from Maven Central, fetched by the resolver that ships with Spark, and checked by hash."""

import hashlib
import re
import ssl
import subprocess
import tempfile
import warnings
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from lakedock_cli.console import say
from lakedock_cli.stack.errors import DownloadError
from lakedock_cli.stack.home import cache_directory, locked
from lakedock_cli.stack.spark import spark_home

# Ivy's command line cannot name a classifier, and its module file can.
_IVY_MODULE = """<ivy-module version="2.0" xmlns:m="maven">
  <info organisation="lakedock" module="download"/>
  <dependencies>
    <dependency org="{group}" name="{artifact}" rev="{version}" transitive="false"
                conf="default->runtime">
      <artifact name="{artifact}" type="{extension}" {classifier_attribute}/>
    </dependency>
  </dependencies>
</ivy-module>
"""


@dataclass(frozen=True)
class Jar:
    group: str
    artifact: str
    version: str
    sha256: str
    classifier: str = ""
    extension: str = "jar"

    @property
    def file_name(self) -> str:
        stem = "-".join(filter(None, (self.artifact, self.version, self.classifier)))
        return f"{stem}.{self.extension}"


ICEBERG = Jar(
    "org.apache.iceberg",
    "iceberg-spark-runtime-4.1_2.13",
    "1.11.0",  # With 1.12, Comet leaves every write to Java, and says nothing.
    "d6ea6c5d099288daeb7d5a92061bd3d7d8f296492632b42378e5f2f0e3066242",
)
ICEBERG_AWS = Jar(
    "org.apache.iceberg",
    "iceberg-aws-bundle",
    ICEBERG.version,
    "38f01da7e96850cdd05e6616d758b77b43314b712a8808e3f9a824d56976162f",
)
COMET = Jar(
    "org.apache.datafusion",
    "comet-spark-spark4.1_2.13",
    "1.2.0",
    "5055c43dca9e8cce83c33b1ff25646d1436c94698ca48beb3475bf60843b8d37",
)
POSTGRES_DRIVER = Jar(
    "org.postgresql",
    "postgresql",
    "42.7.15",
    "9776fca62dfc84f312d5c1aff9791f6f3cf56d518a8eca4a3a8dca7a95ef8881",
)

# The SQL page's editor and chart: their makers' npm packages, as WebJars.
ACE = Jar(
    "org.webjars.npm",
    "ace-builds",
    "1.41.0",
    "e5b5e538c936551b474d99f9c3820253526daabca8ecd16aaac4d6d050e9fd8a",
)
CHART_JS = Jar(
    "org.webjars.npm",
    "chart.js",
    "4.5.1",
    "b6b4fc2df4891eab4d304fb694721c3f29460e3dec9847b46a0d85d90dd3df91",
)
WEB = (ACE, CHART_JS)


def cached(jar: Jar) -> Path | None:
    """This takes no lock, since an image's cache may be read-only."""
    path = cache_directory() / "jars" / jar.file_name
    return path if _is_intact(path, jar) else None


def fetch(jar: Jar, java_home: Path) -> Path:
    """The path of `jar`, which is downloaded unless the cache has it intact."""
    path = cache_directory() / "jars" / jar.file_name
    if cached(jar):
        return path
    with locked(path.parent):
        if not _is_intact(path, jar):
            say(f"Downloading {path.name}")
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                _download(jar, java_home, Path(scratch)).replace(path)
    return path


def _download(jar: Jar, java_home: Path, scratch: Path) -> Path:
    ivy = next((spark_home() / "jars").glob("ivy-*.jar"))
    # The options go in a file, so that a proxy's password does not show in the process list.
    options = [*_trust_options(scratch), *_proxy_options(), f"-Divy.home={scratch}"]
    quoted = (option.replace("\\", "\\\\").replace('"', '\\"') for option in options)
    (scratch / "options").write_text("".join(f'"{option}"\n' for option in quoted))
    command = [str(java_home / "bin" / "java"), "@options", "-jar", str(ivy), "-verbose"]
    attribute = f'm:classifier="{jar.classifier}"' if jar.classifier else ""
    module = _IVY_MODULE.format(**asdict(jar), classifier_attribute=attribute)
    (scratch / "ivy.xml").write_text(module)
    command += ["-ivy", "ivy.xml", "-retrieve", "[artifact]-[revision](-[classifier]).[ext]"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
    path = scratch / jar.file_name
    if not path.exists():
        output = done.stdout + done.stderr
        cause = re.search(r"(?:Server access error|Host .* not found|CLIENT ERROR).*", output, re.I)
        raise DownloadError(path.name, cause[0] if cause else output[-500:])
    if not _is_intact(path, jar):
        raise DownloadError(path.name, f"its SHA-256 is not the expected {jar.sha256}")
    return path


def _is_intact(path: Path, jar: Jar) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == jar.sha256


def _trust_options(scratch: Path) -> list[str]:
    """Java keeps its own list of authorities, which lacks any that the system has added."""
    certificates = []
    for number, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
        # Some old authorities bend the rules that the parser enforces.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            certificate = x509.load_der_x509_certificate(der)
            certificates.append(pkcs12.PKCS12Certificate(certificate, str(number).encode()))
    if not certificates:
        return []
    password = "public"  # Java demands one, although nothing in the store is secret.
    store = pkcs12.serialize_java_truststore(
        certificates, BestAvailableEncryption(password.encode())
    )
    (scratch / "trust.p12").write_bytes(store)
    return [
        "-Djavax.net.ssl.trustStore=trust.p12",
        f"-Djavax.net.ssl.trustStorePassword={password}",
    ]


def _proxy_options() -> list[str]:
    """Pass the proxy settings as options, since Java ignores HTTPS_PROXY."""
    proxies = getproxies()
    if not (url := proxies.get("https") or proxies.get("all")):
        return []
    proxy = urlsplit(url if "://" in url else f"http://{url}")
    direct = (host.strip().lstrip("*.") for host in proxies.get("no", "").split(","))
    values = {
        "https.proxyHost": proxy.hostname,
        "https.proxyPort": proxy.port or 80,
        "http.nonProxyHosts": "|".join(f"{host}|*.{host}" for host in direct if host),
    }
    if proxy.username:
        values["http.proxyUser"] = unquote(proxy.username)
        values["http.proxyPassword"] = unquote(proxy.password or "")
        values["jdk.http.auth.tunneling.disabledSchemes"] = ""
    return [f"-D{name}={value}" for name, value in values.items()]
