"""Atomic file replacement preserves everything except the old content."""

import os
import stat
import struct

import pytest

from pyalgotalk._io import disk

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd and file modes")

ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
# Linux's encoding of user::rw- user:12345:rw- group::--- mask::rw- other::---
ACL_ENTRIES = [(1, 6, -1), (2, 6, 12345), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ACL_ENTRIES)


def set_acl(path, attribute):
    try:
        os.setxattr(path, attribute, ACL)
    except AttributeError, OSError:
        pytest.skip("needs a Linux file system with ACLs")


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@requires_posix
@pytest.mark.parametrize("use_symlink", [False, True])
def test_descriptor_path_appends_to_open_file(tmp_path, use_symlink):
    (log := tmp_path / "log").write_bytes(b"old\n")
    with log.open("ab") as stream:
        path = tmp_path / f"/dev/fd/{stream.fileno()}"
        (tmp_path / "link").symlink_to(path)
        disk.replace_file(tmp_path / "link" if use_symlink else path, b"new\n")
        stream.write(b"last\n")
    assert log.read_bytes() == b"old\nnew\nlast\n"


@requires_posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replacement_preserves_mode(tmp_path, mode):
    (path := tmp_path / "file").touch()
    path.chmod(mode)
    disk.replace_file(path, b"new")
    assert (get_mode(path), path.read_bytes()) == (mode, b"new")


def test_replacement_preserves_acl(tmp_path):
    (path := tmp_path / "file").touch()
    set_acl(path, ACCESS_ACL)
    disk.replace_file(path, b"new")
    assert (os.getxattr(path, ACCESS_ACL), path.read_bytes()) == (ACL, b"new")


def test_replacement_does_not_inherit_default_acl(tmp_path):
    (path := tmp_path / "file").touch()
    path.chmod(0o640)
    set_acl(tmp_path, DEFAULT_ACL)
    disk.replace_file(path, b"new")
    assert (ACCESS_ACL in os.listxattr(path), get_mode(path)) == (False, 0o640)
    disk.replace_file(tmp_path / "new", b"new")
    assert os.getxattr(tmp_path / "new", ACCESS_ACL) == ACL


def test_failure_to_copy_acl_leaves_file_unchanged(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "file").write_bytes(b"old")
    set_acl(path, ACCESS_ACL)
    monkeypatch.setattr(os, "setxattr", fail)
    with pytest.raises(OSError, match="No space left"):
        disk.replace_file(path, b"new")
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["file"])


@requires_posix
def test_group_rights_are_not_transferred_to_another_group(tmp_path, monkeypatch):
    (path := tmp_path / "file").touch()
    path.chmod(0o664)
    group_ids = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not group_ids:
        pytest.skip("needs membership of a second group")
    os.chown(path, -1, min(group_ids))
    monkeypatch.setattr(os, "chown", lambda *_: None)
    disk.replace_file(path, b"new")
    assert get_mode(path) == 0o644


@requires_posix
@pytest.mark.parametrize("name", ["n" * 251 + ".csv", "n." + "s" * 253])
def test_name_of_maximum_length_is_written(tmp_path, name):
    disk.replace_file(tmp_path / name, b"new")
    assert os.listdir(tmp_path) == [name]


@requires_posix
def test_directory_is_synced_after_rename(tmp_path, monkeypatch):
    calls, path = [], tmp_path / "file"
    monkeypatch.setattr(os, "fsync", lambda fd: calls.append((os.path.isdir(fd), path.exists())))
    disk.replace_file(path, b"new")
    assert calls == [(False, False), (True, True)]


def test_denied_rename_is_retried_until_timeout(tmp_path, monkeypatch):
    failure_count, original_replace, path = 2, os.replace, tmp_path / "file"

    def replace_unless_busy(*paths):
        nonlocal failure_count
        if (failure_count := failure_count - 1) >= 0:
            raise PermissionError(13, "Access is denied")
        original_replace(*paths)

    monkeypatch.setattr(os, "replace", replace_unless_busy)
    disk.replace_file(path, b"first")
    failure_count = 1000
    monkeypatch.setattr(disk, "RENAME_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(PermissionError, match="file"):
        disk.replace_file(path, b"second")
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"first", ["file"])
