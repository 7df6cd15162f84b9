"""Every setting, read from the environment with the prefix `LAKEDOCK_`."""

import tempfile
from functools import cache
from pathlib import Path

from pydantic import AliasChoices, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LAKEDOCK_", populate_by_name=True, frozen=True)

    # Where things are. The local stack fills these in.
    database_url: SecretStr = SecretStr("")
    catalog_url: SecretStr = SecretStr("")
    raw_url: str = ""
    warehouse_url: str = ""
    s3_endpoint: str | None = None
    scratch_dir: Path = Field(default_factory=lambda: Path(tempfile.gettempdir()) / "lakedock")
    spark_url: SecretStr = SecretStr("")
    airflow_url: str = ""
    airflow_user: str = "admin"
    airflow_password: SecretStr = SecretStr("")
    trino_url: str = ""
    trino_secret: SecretStr = SecretStr("")
    secret_key: SecretStr = SecretStr("")

    # Limits on a file.
    upload_max_mb: float = Field(
        default=500, gt=0, validation_alias=AliasChoices("UPLOAD_MAX_MB", "LAKEDOCK_UPLOAD_MAX_MB")
    )

    # Jobs.
    max_running_jobs: int = Field(default=3, gt=0)
    max_job_failures: int = Field(default=5, gt=0)
    keep_snapshots_hours: float = Field(default=24, ge=1)

    @property
    def upload_max_bytes(self) -> int:
        return int(self.upload_max_mb * 1024 * 1024)


@cache
def get_settings() -> Settings:
    return Settings()
