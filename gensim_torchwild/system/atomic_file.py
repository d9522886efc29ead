"""Replacing files so that a failure loses nothing, and each stays what it was: its permissions, and any link to it."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

_WINDOWS = os.name == "nt"
_ACL = "system.posix_acl_access"
#: An address of another kind than `file://`, or a name for a file that is open already.
_ELSEWHERE = re.compile(r"(?!file://)\w[\w+.-]+://|/dev/(std(out|err)$|fd/)|/proc/\w+/fd/")


def local_path(url: str) -> str:
    """Of a `file://` address, or of a path."""
    path = url.removeprefix("file://")
    return os.path.expanduser(re.sub(r"^/(?=[A-Za-z]:)", "", path) if _WINDOWS else path)


def plain_path(target: Any) -> str | None:
    """The path, if the target is a local file or would become one. None for a URL, a pipe or an open file."""
    if not isinstance(target, (str, os.PathLike)) or _ELSEWHERE.match(name := os.fsdecode(target)):
        return None
    path = local_path(name)
    return path if os.path.isfile(path) or not os.path.exists(path) else None


@contextlib.contextmanager
def replacing(*targets: Any) -> Iterator[list[Any]]:
    """Gives a name to write in place of each target, in a new folder beside it. What is no `plain_path` stays as it is.

    Unless the block raises, all that it wrote in those folders then takes its place beside the targets.
    """
    with contextlib.ExitStack() as cleanup:
        staged = [(path, path and _stage(path, cleanup)) for path in map(plain_path, targets)]
        yield [name or target for (_, name), target in zip(staged, targets, strict=True)]
        moves = []
        for path, name in ((path, name) for path, name in staged if path and name):
            folder, main = os.path.split(name)
            for each in sorted(os.listdir(folder), key=main.__eq__):  # the file that names the others goes last
                new, old = os.path.join(folder, each), os.path.join(os.path.dirname(path), each)
                if each != main:  # its link may lead to another disk than the main file's does
                    new = shutil.move(new, _stage(old, cleanup))
                moves.append((new, os.path.realpath(old)))
                _take_after(*moves[-1])
        kept = cleanup.pop_all()
        _rename_all(moves)
        kept.close()


def _stage(path: str, cleanup: contextlib.ExitStack) -> str:
    parent = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(parent):
        raise FileNotFoundError(f"cannot write {path}: create the folder {parent} first")
    if not os.access(parent, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise PermissionError(f"cannot write {path}: name a writable file in a writable folder")
    folder = tempfile.mkdtemp(prefix=".partial.", dir=parent)
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    return os.path.join(folder, os.path.basename(path))


def _take_after(new: str, old: str) -> None:
    """A file that will replace another gets its owner, mode and ACL, and must be on the disk first."""
    if not os.path.exists(old):
        return
    with open(new, "r+b") as file:
        os.fsync(file.fileno())
    with contextlib.suppress(OSError, AttributeError):  # one that it got from the folder
        os.removexattr(new, _ACL)
    for owner in (-1, os.stat(old).st_uid):  # anyone may keep the group, but only root the user
        with contextlib.suppress(OSError, AttributeError):
            os.chown(new, owner, os.stat(old).st_gid)
    with contextlib.suppress(OSError):  # some file systems have no modes
        shutil.copystat(old, new)
        os.utime(new)


def _rename_all(moves: list[tuple[str, str]]) -> None:
    """All or none. Old files are set aside until the last rename, which is atomic, has been made."""
    renames = [(old, f"{new}.old") for new, old in moves[:-1] if os.path.isfile(old)] + moves
    try:
        for source, target in renames:
            os.replace(source, target)
    except BaseException as error:
        if os.path.exists(moves[-1][0]):
            for source, target in reversed(renames):
                if not os.path.exists(source):
                    os.replace(target, source)
        if not isinstance(error, OSError):
            raise
        cause = f"cannot replace {moves[-1][1]} ({error.strerror}); a file that is open, or mounted on its own, needs "
        cause += f"another name. The old files are as they were, and the new are kept: {[new for new, _ in moves]}"
        raise OSError(error.errno, cause) from error
