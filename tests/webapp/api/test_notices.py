def test_a_file_has_its_warnings_as_text_and_as_records(site, pipeline):
    folder = site.folder()
    sent = site.upload(folder, content=b"day,qty\n31/01/2024,1\n,2\n,3\n,four\n,5\n")
    pipeline.drain(folder)

    file = site.admin.api.get(f"/api/files/{sent['id']}").json

    assert file["warnings"] == [notice.pop("text") for notice in file["notices"]]
    assert file["warnings"][0] == "Column day was read as dates written DD/MM/YYYY."
    assert file["notices"] == [
        {"code": "spelling", "column": "day", "rows": []},
        {"code": "stray_values", "column": "qty", "rows": [5]},
    ]
