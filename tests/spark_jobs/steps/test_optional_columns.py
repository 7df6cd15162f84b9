from lakedock.names import Layer
from tests.support.pipeline import breaches_of, read_table, values


def test_an_added_column_is_null_where_it_was_not_sent_and_goes_with_its_files(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id,amount\n1,10\n")
    wider = pipeline.upload(folder, "id,discount,amount\n2,5,20\n")
    assert wider.error_code == "other_columns"

    pipeline.set_reading(folder, optional_columns=["discount"])
    pipeline.upload(folder, "id,amount\n3,30\n")

    rows = values(Layer.GOLD, folder, "id", "amount", "discount")
    assert rows == [(1, 10, None), (2, 20, 5), (3, 30, None)]
    assert not breaches_of(folder)

    pipeline.ask("archive", wider)
    pipeline.drain(folder)

    assert read_table(Layer.GOLD, folder.table).column_names == ["id", "amount"]
    assert not breaches_of(folder)


def test_taking_back_a_wrong_first_file_lets_the_right_one_in(pipeline):
    folder = pipeline.make_folder()
    wrong = pipeline.upload(folder, "id,discount\n1,5\n")
    right = pipeline.upload(folder, "id,amount\n1,10\n")

    pipeline.ask("archive", wrong)
    pipeline.drain(folder)

    assert pipeline.fresh(right).status == "processed"
    assert values(Layer.GOLD, folder, "id", "amount") == [(1, 10)]
