from webapp.site.lineage import draw

ORDERS, STOCK = "acme__shop__orders", "acme__shop__stock"


def columns_of(site, table, links):
    with site.app.test_request_context():
        boxes = draw(table, links).boxes
    assert len({(box.x, box.y) for box in boxes}) == len(boxes)
    return [sorted(b.name for b in boxes if b.x == x) for x in sorted({box.x for box in boxes})]


def test_each_table_stands_just_left_of_its_nearest_reader(site):
    links = [(ORDERS, "view__daily"), ("view__daily", "view__report"), (STOCK, "view__report")]
    assert columns_of(site, "view__report", links) == [["orders"], ["daily", "stock"], ["report"]]


def test_a_view_that_reads_nothing_stands_alone(site):
    assert columns_of(site, "view__constants", []) == [["constants"]]
