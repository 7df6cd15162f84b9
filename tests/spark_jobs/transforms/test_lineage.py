from tests.support.folder_files import contract, day

STANDARD = ["_file_id", "_source_file", "_ingested_at", "_ROW_ID"]
INFO = {"title": "Orders", "domain": "sales", "system": "shop"}


def lineage_of(frame):
    rows = frame.orderBy("_file_id", "_ROW_ID").drop("id", *STANDARD, "_error", "_source_input")
    return rows.toArrow().to_pylist()


def test_lineage_columns_reach_bronze_and_silver_but_not_gold(load):
    terms = contract("id int", info=INFO, lineage={"enabled": True})
    layers = load("id\n1\n", "id\n1\n", terms=terms)
    expected = [
        {
            "_lakelogic_source": f"file{number}.csv",
            "_lakelogic_processed_at": day(number),
            "_lakelogic_run_id": "attempt",
            "_lakelogic_contract_name": "Orders",
            "_lakelogic_domain": "sales",
            "_lakelogic_system": "shop",
            "_lakelogic_created_at": day(number),
            "_lakelogic_created_by": f"user{number}",
        }
        for number in (1, 2)
    ]
    assert lineage_of(layers.bronze) == lineage_of(layers.silver) == expected
    assert layers.gold.toArrow().to_pylist() == [{"id": 1}]


def test_switches_names_overrides_and_upstream_columns(load):
    off = ("timestamp", "contract_name", "domain", "system", "created_at")
    lineage = {
        "enabled": True,
        **{f"capture_{what}": False for what in off},
        "source_column_name": "origin",
        "run_id_source": "pipeline_run_id",
        "created_by_override": "nightly",
        "preserve_upstream": ["_batch"],
        "upstream_prefix": "_up",
    }
    terms = contract("id int", lineage=lineage, schema_policy={"evolution": "strict"})
    layers = load("id,_batch\n1,b2\n1,b1\nx,b3\n", terms=terms)
    kept = {
        "origin": "file1.csv",
        "_lakelogic_run_id": "airflow-run",
        "_lakelogic_created_by": "nightly",
        "_up_batch": "b2",
    }
    assert lineage_of(layers.silver) == [kept]
    assert lineage_of(layers.quarantine.drop("_errors")) == [{**kept, "_up_batch": "b3"}]
    assert layers.gold.columns == ["id"]
