"""A file must be able to leave, and to leave the others whole, whatever else has changed."""

from datetime import UTC, datetime

from lakedock.registry.db import transaction
from registry_schema import Folder
from spark_jobs.verify import verify_folder
from tests.support.pipeline import values


def test_foreign_key_verdicts_stand_when_other_files_come_and_go(pipeline):
    agents = pipeline.make_folder()
    roster = pipeline.upload(agents, "agent\nann\n")
    reference = f"{{contract: {agents.table}, column: agent}}"
    contract = f"model:\n  fields: [{{name: agent, type: string, foreign_key: {reference}}}]"
    orders = pipeline.make_folder(contract, beside=agents)
    pipeline.upload(orders, "agent,n\nann,1\nbob,2\n")

    pipeline.do("archive", roster)
    pipeline.upload(agents, "agent\nbob\n")
    widening = pipeline.upload(orders, "agent,n\nbob,007\nann,3\n")
    assert values("gold", orders, "agent", "n") == [("ann", "1"), ("bob", "007")]

    with transaction() as session:  # No folder answers to the parent's name any more.
        session.get_one(Folder, agents.id).code = "renamed"
    assert pipeline.do("delete", widening).status == "deleted"
    assert values("gold", orders, "agent", "n") == [("ann", 1)]
    assert values("quarantine", orders, "agent") == [("bob",)]


def test_delete_in_a_frozen_folder_keeps_its_columns_and_erases_carried_values(pipeline):
    contract = "primary_key: [id]\nmodel:\n  fields: [{name: id}, {name: paid, milestone: true}]"
    folder = pipeline.make_folder(contract)
    first = pipeline.upload(folder, "id,paid,Zip Code\na,may,x\n")
    pipeline.upload(folder, "id,paid,ZipCode\na,,y\nb,june,z\n")
    with transaction() as session:
        session.get_one(Folder, folder.id).frozen_at = datetime.now(UTC)

    assert pipeline.do("delete", first).status == "deleted"
    for layer in ("silver", "gold"):
        assert values(layer, folder, "id", "paid", "zip_code") == [
            ("a", None, "y"),
            ("b", "june", "z"),
        ]


def test_columns_that_differ_only_in_underscores_keep_their_values(pipeline):
    folder = pipeline.make_folder("model:\n  fields: [{name: id}]")
    first = pipeline.upload(folder, "id,zipcode\na,x\n")
    pipeline.upload(folder, "id,zip code,zipcode\nb,y,z\n")
    pipeline.do("archive", first)
    assert values("gold", folder, "zip_code", "zipcode") == [("y", "z")]
    assert verify_folder(folder) == []
