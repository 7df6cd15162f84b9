"""Writing a folder's contract: check it, try it, apply it."""

from flask import Blueprint, redirect, request, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import TextAreaField
from wtforms.validators import DataRequired

from lakedock import intake
from lakedock.access import Action
from lakedock.access.groups import groups_in_use
from lakedock.access.policy import not_found
from lakedock.contracts import Contract, ContractError, load_contract
from lakedock.contracts.mask_changes import weakened_masks
from lakedock.drafting import extend_contract, infer_contract
from lakedock.intake import rebuilds
from lakedock.registry import folders
from registry_schema import ContractVersion, Folder
from webapp.auth import actor
from webapp.incoming import check_storable
from webapp.site.base import (
    FOLDER,
    GET_POST,
    Reply,
    in_transaction,
    open_folder,
    page_of,
    render,
    success,
)
from webapp.site.forms import EditForm, with_plain_line_ends

pages = Blueprint("contracts", __name__)


class RemoveContractForm(EditForm):
    pass


class ContractForm(EditForm):
    keeps_typed = ("text",)

    text = TextAreaField(
        "Contract (YAML)",
        [DataRequired("Enter a contract, or start from the folder's columns.")],
        filters=[with_plain_line_ends],
        render_kw={"rows": 22, "spellcheck": "false", "wrap": "off"},
    )

    def load(self) -> Contract | None:
        try:
            return load_contract(self.text.data)
        except ContractError as error:
            for problem in error.problems:
                self.add_error(str(problem), "text")
            return None


@pages.route(f"{FOLDER}/contract", methods=GET_POST)
@in_transaction
def contract(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.MANAGE_CONTRACT, codes)
    record = [rebuilds.last_contract_change(session, folder)]
    form = ContractForm(record, text=_starting_text(session, folder))
    remove_form = RemoveContractForm(record)
    checked = form.load() if form.is_valid() else None
    weakened = weakened_masks(folders.contract_of(session, folder), checked) if checked else []
    step = request.form.get("step")
    if remove_form.is_valid():
        with remove_form.catch_errors(session):
            job = rebuilds.remove_contract(
                session, folder, actor=actor().email, dry_run=step != "apply"
            )
            return redirect(url_for("settings.rebuild", id=job.id), 303)
    # Clear values cannot be taken back once they are read, so a weaker mask is confirmed first.
    must_confirm = step == "apply" and bool(weakened)
    if checked and step in ("dry_run", "apply", "apply_anyway") and not must_confirm:
        with form.catch_errors(session):
            check_storable(text := form.text.data)
            same = rebuilds.same_version(session, folder, text)
            if same and step != "dry_run" and same.version == folder.contract_version:
                return success(f"This is version {same.version}, which is in effect.", request.path)
            job = intake.set_contract(
                session, folder, text, actor=actor().email, dry_run=step == "dry_run"
            )
            return redirect(url_for("settings.rebuild", id=job.id), 303)
    stored = select(ContractVersion).filter_by(folder_id=folder.id)
    versions = page_of(session, stored, ContractVersion.version, descending=True)
    return render(
        "folders/contract.html",
        folder=folder,
        form=form,
        checked=checked,
        groups=groups_in_use(session),
        empty_groups=_without_members(session, checked),
        weakened=weakened,
        must_confirm=must_confirm,
        has_columns=bool(folders.columns_of(folder)),
        versions=versions,
        states=rebuilds.version_states(session, folder, versions.items),
        remove_form=remove_form,
    )


def _without_members(session: Session, contract: Contract | None) -> list[str]:
    """The contract's groups that nobody is in, which may be misspelt."""
    fields = contract.personal_fields.values() if contract else ()
    filled = {key for key, group in groups_in_use(session).items() if group.members}
    return sorted(
        {name for each in fields for name in each.groups if name.casefold() not in filled}
    )


def _starting_text(session: Session, folder: Folder) -> str:
    schema = folders.schema_of(folder) if "draft" in request.args else None
    version = request.args.get("version", folder.contract_version, type=int)
    if version is None:
        return infer_contract(folder.code, schema.columns, folder.email_keys) if schema else ""
    stored = session.get(ContractVersion, (folder.id, version)) if 0 < version < 2**31 else None
    if stored is None:
        raise not_found("version")
    if schema is None:
        return stored.text
    current = load_contract(stored.text, stored.system_text)
    return extend_contract(stored.text, current, schema.columns, folder.email_keys)
