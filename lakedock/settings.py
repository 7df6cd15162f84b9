"""Every setting, read from the environment with the prefix `LAKEDOCK_`."""

import re
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, Field, IPvAnyNetwork, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

# Engines disagree on how to escape any other character in a path.
_S3_URL = re.compile(r"s3://[\w.-]+(/[\w.=-]+)*/?", re.ASCII)
_FILE_URL = re.compile(r"file:///[^#%?]+")
_S3_FORM = "s3://BUCKET or s3://BUCKET/PREFIX, of letters, digits and . _ - = /"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LAKEDOCK_", populate_by_name=True, frozen=True)

    # Where things are. The local stack fills these in.
    home: Path | None = None
    database_url: SecretStr = SecretStr("")
    catalog_url: SecretStr = SecretStr("")
    raw_url: str = ""
    warehouse_url: str = ""
    task_log_url: str = ""  # Without it, Airflow keeps task logs on its own disk.
    s3_endpoint: str = ""  # Set this for a store other than Amazon S3.
    scratch_dir: Path = Field(default_factory=lambda: Path(tempfile.gettempdir()) / "lakedock")
    spark_url: SecretStr = SecretStr("")
    airflow_url: str = ""
    airflow_user: str = "admin"
    airflow_password: SecretStr = SecretStr("")
    trino_url: str = ""
    trino_secret: SecretStr = SecretStr("")
    trino_rules_url: SecretStr = SecretStr("")  # The path of this URL is a secret.
    secret_key: SecretStr = SecretStr("")
    encryption_key: SecretStr = SecretStr("")  # For the secrets that the registry holds.

    # The inner networks that sources and webhooks may name.
    outbound_allow: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()

    # The site. Each proxy in front of it must set X-Forwarded-For, -Proto and -Host.
    trusted_proxies: int = Field(default=0, ge=0)
    site_url: str = ""  # For the links in emails and webhooks.
    airflow_public_url: str = ""  # For admins' links, where it differs from `airflow_url`.

    # Single sign-on by OpenID Connect. It is off without an issuer.
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_scopes: str = "openid email profile"
    oidc_verified_claim: str = "email_verified"
    oidc_groups_claim: str = "groups"
    # Each maps a value of that claim: the first to a role, the second to a security group.
    oidc_roles: dict[str, Annotated[str, Field(pattern=r"^(admin|analyst|vendor:\w+)$")]] = {}
    oidc_groups: dict[str, str] = {}
    staff_passwords: bool = True  # It can be turned off only with single sign-on.

    # Email. It is off without a host.
    smtp_host: str = ""
    smtp_port: int | None = Field(default=None, gt=0, lt=65536)
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str = ""
    smtp_password: SecretStr = SecretStr("")
    smtp_from: str = Field(default="", pattern=r"^(|[!-~]+@[!-~]+|[^<>\r\n]*<[!-~]+@[!-~]+>)$")
    email_interval_seconds: float = Field(default=600, ge=0)  # Between one person's alerts.

    # The SFTP server, as the site tells vendors of it.
    sftp_port: int = 22
    sftp_public_host: str = ""  # By default, the site's own.
    sftp_public_port: int | None = Field(default=None, gt=0, lt=65536)

    # Limits on a file.
    upload_max_mb: float = Field(
        default=500, gt=0, validation_alias=AliasChoices("UPLOAD_MAX_MB", "LAKEDOCK_UPLOAD_MAX_MB")
    )
    max_columns: int = Field(default=2000, gt=0)
    max_record_mb: float = Field(default=16, gt=0, le=1000)
    max_json_depth: int = Field(default=64, gt=0, le=500)
    max_unpacked_ratio: float = Field(default=20, gt=0)  # This is a multiple of `upload_max_mb`.
    max_sheet_cells: int = Field(default=50_000_000, gt=0)
    max_workbook_text_mb: float = Field(default=250, gt=0)

    # Limits on each vendor, and on each user's requests.
    max_folders_per_vendor: int = Field(default=250, gt=0)
    max_stored_gb_per_vendor: float = Field(default=500, gt=0, allow_inf_nan=False)
    max_waiting_files_per_vendor: int = Field(default=5000, gt=0)
    max_requests_per_minute: int = Field(default=3000, gt=0, le=1_000_000)

    # Limits on uploads and downloads at once, for each machine that runs the site.
    max_transfers: int = Field(default=100, gt=0, le=10_000)
    max_transfers_per_vendor: int = Field(default=24, gt=0, le=10_000)
    max_transfers_per_user: int = Field(default=16, gt=0, le=10_000)
    transfer_stall_seconds: float = Field(default=60, gt=0, le=86_400)

    # Limits on SQL.
    query_max_chars: int = Field(default=200_000, gt=0)
    query_max_seconds: int = Field(default=1800, gt=0)
    max_queries_per_user: int = Field(default=12, gt=0)
    query_pause_seconds: float = Field(default=30, gt=0)  # Holds only while others wait.

    # Defaults for contracts, in place of conf/_system.yaml.
    system_file: Path | None = None

    # Jobs.
    max_running_jobs: int = Field(default=3, gt=0)
    max_job_failures: int = Field(default=5, gt=0)
    # How long a view's build waits for busy sources to become idle.
    view_wait_seconds: float = Field(default=300, ge=0)
    max_batch_files: int = Field(default=50, gt=0)
    large_folder_rows: int = Field(default=100_000, gt=0)
    keep_snapshots_hours: float = Field(default=2, ge=1)
    log_error_details: bool = False  # The text of a library's error may quote a cell.

    @field_validator("outbound_allow", mode="before")
    @classmethod
    def _split_networks(cls, networks: object) -> object:
        return re.findall(r'[^\s,"\[\]]+', networks) if isinstance(networks, str) else networks

    @field_validator("raw_url", "warehouse_url")
    @classmethod
    def _check_store(cls, url: str) -> str:
        if url and not (_FILE_URL.fullmatch(url) or _S3_URL.fullmatch(url)):
            raise ValueError(f"give file:///PATH without # % ?, or {_S3_FORM}")
        return url

    @field_validator("task_log_url")
    @classmethod
    def _check_task_logs(cls, url: str) -> str:
        if url and not _S3_URL.fullmatch(url):
            raise ValueError(f"give {_S3_FORM}")
        return url

    @field_validator("oidc_issuer")
    @classmethod
    def _check_issuer(cls, url: str) -> str:
        if url and not re.fullmatch(
            r"(https://[^/\s]+|http://(127\.0\.0\.1|localhost)(:\d+)?)(/\S*)?", url
        ):
            raise ValueError("give the provider's issuer, as https://HOST[/PATH]")
        return url

    @field_validator("s3_endpoint", "site_url")
    @classmethod
    def _check_endpoint(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://[^/\s]+/?", url):
            raise ValueError("give https://HOST[:PORT] or http://HOST[:PORT]")
        return url.rstrip("/")

    @property
    def upload_max_bytes(self) -> int:
        return int(self.upload_max_mb * 1024 * 1024)

    @property
    def max_stored_bytes_per_vendor(self) -> int:
        return round(self.max_stored_gb_per_vendor * 1e9)


def s3_region(environ: Mapping[str, str], endpoint: str) -> str | None:
    """Choose one region for all clients, since each AWS library reads only one of the variables."""
    named = environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION")
    # Without a region, the client of a store other than S3 would ask AWS where the bucket is.
    return named or ("us-east-1" if endpoint else None)


@cache
def get_settings() -> Settings:
    return Settings()
