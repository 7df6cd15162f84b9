"""A folder's contract and its versions."""

import uuid
from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy import select

from lakedock import intake
from lakedock.access import Action, folder_for
from lakedock.contracts import load_contract
from lakedock.contracts.mask_changes import weakened_masks
from lakedock.errors import NotFoundError
from lakedock.intake import rebuilds
from lakedock.intake.rebuilds import VersionState
from lakedock.registry import folders
from lakedock.registry.db import transaction
from registry_schema import ContractVersion, Folder
from webapp.api.base import (
    FOLDER,
    ByFolder,
    DryRunParam,
    Listing,
    Model,
    Paging,
    blueprint,
    content,
    listing,
)
from webapp.api.jobs import JobOut, accepted
from webapp.auth import actor
from webapp.incoming import body_text, check_storable
from webapp.paging import page_of

api = blueprint("contracts")

YAML = "application/yaml"


class VersionParam(Model):
    version: int | None = Field(None, ge=1, lt=2**31, description="By default, the one in effect.")


class ContractJob(JobOut):
    version: int | None = Field(None, description="The number that this version was given.")
    unchanged: bool = Field(
        False, description="The folder has this contract, or waits for it. This is that job."
    )
    warnings: list[str] = Field([], description="What loads, but deserves a look.")


class VersionOut(Model):
    version: int
    in_effect: bool
    state: VersionState
    job: uuid.UUID = Field(description="The rebuild whose result says whether it was applied.")
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, stored: ContractVersion, folder: Folder, state: VersionState) -> Self:
        return cls(
            version=stored.version,
            in_effect=stored.version == folder.contract_version,
            state=state,
            job=stored.job_id,
            created_by=stored.created_by,
            created_at=stored.created_at,
        )


@api.get(f"{FOLDER}/contract", responses={200: content(YAML)})
def get_contract(path: ByFolder, query: VersionParam) -> Response:
    """Read a contract as it was sent. The header `Contract-Version` gives its number."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.MANAGE_CONTRACT, path.codes)
        version = query.version or folder.contract_version
        stored = session.get(ContractVersion, (folder.id, version)) if version else None
    if stored is None:
        which = f"contract version {version}" if version else "contract in effect"
        raise NotFoundError(f"This folder has no {which}.", code="no_contract")
    return Response(stored.text, mimetype=YAML, headers={"Contract-Version": str(version)})


@api.put(
    f"{FOLDER}/contract",
    request_body={"required": True, **content(YAML)},
    responses={202: ContractJob},
)
def set_contract(path: ByFolder, query: DryRunParam) -> Response:
    """Set a contract, or try one.

    It takes effect only if no processed file would fail under it. Follow the job to find out.
    An unchanged contract makes no version and no rebuild.
    """
    with transaction() as session:
        folder = folder_for(session, actor(), Action.MANAGE_CONTRACT, path.codes)
    check_storable(text := body_text())
    with transaction() as session:
        same = rebuilds.same_version(session, folder, text)
        job = intake.set_contract(session, folder, text, actor=actor().email, dry_run=query.dry_run)
        answer = ContractJob.of(job)
        in_effect = folders.contract_of(session, folder)
    answer.version, answer.unchanged = job.request.get("version"), same is not None
    contract = load_contract(text, job.request.get("system"))
    answer.warnings = [*weakened_masks(in_effect, contract), *map(str, contract.warnings)]
    return accepted(answer)


@api.delete(f"{FOLDER}/contract", responses={202: ContractJob})
def remove_contract(path: ByFolder, query: DryRunParam) -> Response:
    """Go back to no contract, or try that. Its versions are kept.

    It takes effect only if no processed file would fail without it. Follow the job to find out.
    """
    with transaction() as session:
        folder = folder_for(session, actor(), Action.MANAGE_CONTRACT, path.codes)
        job = rebuilds.remove_contract(session, folder, actor=actor().email, dry_run=query.dry_run)
        answer = ContractJob.of(job)
        answer.warnings = weakened_masks(folders.contract_of(session, folder), None)
    return accepted(answer)


@api.get(f"{FOLDER}/contract/versions", responses={200: Listing[VersionOut]})
def list_contract_versions(path: ByFolder, query: Paging) -> Response:
    """List every version that was sent, newest first."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.MANAGE_CONTRACT, path.codes)
        page = page_of(
            session,
            select(ContractVersion).filter_by(folder_id=folder.id),
            ContractVersion.version,
            cursor=query.cursor,
            limit=query.limit,
            descending=True,
        )
        states = rebuilds.version_states(session, folder, page.items)
        versions = (VersionOut.of(each, folder, states[each.version]) for each in page.items)
        return listing(versions, page.next)
