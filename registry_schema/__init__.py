"""The registry's tables. Their migrations are in `migrations`."""

from registry_schema.base import Base
from registry_schema.files import File, FileEvent, Stage, Status
from registry_schema.folders import ContractVersion, Folder, PiiKey, Project, Vendor
from registry_schema.jobs import Job, JobKind, JobState, SharedValue
from registry_schema.people import AuditEntry, Grant, Role, Token, User

__all__ = [
    "AuditEntry",
    "Base",
    "ContractVersion",
    "File",
    "FileEvent",
    "Folder",
    "Grant",
    "Job",
    "JobKind",
    "JobState",
    "PiiKey",
    "Project",
    "Role",
    "SharedValue",
    "Stage",
    "Status",
    "Token",
    "User",
    "Vendor",
]
