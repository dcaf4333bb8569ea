"""Copies a file's owner, mode and access control list (ACL) to the file that replaces it."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

_POSIX_ACL = "system.posix_acl_access"
_ACL_ATTRIBUTES = (_POSIX_ACL, "system.nfs4_acl")


def copy_permissions(source: Path, target: Path) -> None:
    """Gives `target` the access rights of `source`, and never wider ones.

    Failures to set the owner or the mode are ignored: only root may change an owner, and some
    file systems have neither. A failure to set the ACL raises `OSError`.
    """
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32":
        for user_id in (-1, status.st_uid):
            with suppress(OSError):
                os.chown(target, user_id, status.st_gid)
    if sys.platform == "linux":
        _copy_extended_attributes(source, target)
    if target.stat().st_gid != status.st_gid:
        # The members of `target`'s group had the rights of "other" on `source`.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):
        target.chmod(mode)


if sys.platform == "linux":

    def _copy_extended_attributes(source: Path, target: Path) -> None:
        """Copies the ACL and, where permitted, the `user.` attributes."""
        try:
            names = os.listxattr(source)
        except OSError:  # The file system has no extended attributes.
            return
        if _POSIX_ACL in os.listxattr(target):  # Inherited from the directory's default ACL.
            os.removexattr(target, _POSIX_ACL)
        for name in names:
            if name.startswith("user."):
                with suppress(OSError):
                    os.setxattr(target, name, os.getxattr(source, name))
        for name in set(_ACL_ATTRIBUTES).intersection(names):
            os.setxattr(target, name, os.getxattr(source, name))
