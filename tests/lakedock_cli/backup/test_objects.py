from lakedock_cli.backup.manifest import entry_of
from lakedock_cli.backup.objects import Mirror, keys_under


def test_a_mirror_follows_objects_that_come_grow_and_go(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    source.mkdir()
    for name in ("kept", "growing", "erased", "unwanted"):
        (source / name).write_text(name)
    mirror = Mirror(source, target)
    assert mirror.follow(keys_under(source)) == set()
    copied_at = (target / "kept").stat().st_mtime_ns

    (source / "growing").write_text("growing still")
    (source / "erased").unlink()
    (source / "new").write_text("new")
    assert mirror.follow(["kept", "growing", "erased", "new"]) == {"erased"}

    assert {path.name: path.read_text() for path in target.iterdir()} == {
        "kept": "kept",
        "growing": "growing still",
        "new": "new",
    }
    assert mirror.entries == {path.name: entry_of(path) for path in target.iterdir()}
    assert (target / "kept").stat().st_mtime_ns == copied_at


def test_objects_behind_a_linked_directory_are_listed(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk" / "part").touch()
    (tmp_path / "warehouse").mkdir()
    (tmp_path / "warehouse" / "gold").symlink_to(tmp_path / "disk")
    assert list(keys_under(tmp_path / "warehouse")) == ["gold/part"]
