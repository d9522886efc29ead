"""Writing over old files so that a failure loses nothing, and each stays what it was: its permissions, and any link.

A *main* file may have *side* files beside it, named after it, in which gensim keeps large arrays.
"""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .machine import read_words
from .threads import away_from_signals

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


def side_files(path: str) -> list[str]:
    return glob.glob(f"{glob.escape(path)}.*.np[yz]")


@contextlib.contextmanager
def replacing(*targets: Any, renamed: bool = False) -> Iterator[list[Any]]:
    """Gives a name to write for each target. Unless the block raises, what it wrote then takes the target's place.

    That is the target itself where there is nothing to protect. A file that is to be `renamed` never shows half
    written, if it can be helped, and its old self stays as it is for those who have it open.
    """
    drafts: list[_Draft] = []
    try:
        names = list(targets)
        for number, path in enumerate(map(plain_path, targets)):
            if path and (renamed or os.path.islink(path) or _has_contents(path) or side_files(path)):
                drafts.append(_Draft(path, renamed))
                names[number] = drafts[-1].name
        yield names
        for draft in drafts:
            draft.prepare()
    except BaseException:
        for draft in drafts:
            shutil.rmtree(draft.folder, ignore_errors=True)
        raise
    away_from_signals(lambda: list(map(_Draft.publish, drafts)))


def _has_contents(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _is_held(path: str) -> bool:
    """Whether this program has a file open, other than by a mapping, and so expects to read the new bytes there."""
    with contextlib.suppress(OSError):
        found = os.stat(path)
        for descriptor in os.listdir("/dev/fd"):
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(int(descriptor)), found):
                    maps = read_words(Path("/proc/self/maps"))  # without them, only a writer's descriptor counts
                    return str(found.st_ino) not in maps if maps else os.write(int(descriptor), b"") == 0
    return False


class _Draft:
    """A main file and its side files, in a new folder."""

    def __init__(self, path: str, renamed: bool) -> None:
        self._path, self._real, self._renamed = path, os.path.realpath(path), renamed
        parent, own = os.path.dirname(self._real), f".partial.{uuid.uuid4().hex[:8]}"
        if not os.path.isdir(parent):
            raise FileNotFoundError(f"cannot write {path}: create the folder {parent} first")
        if not os.access(path if os.path.exists(path) else parent, os.W_OK):
            raise PermissionError(f"cannot write {path}: name a writable file, or a new one in a writable folder")
        try:
            os.mkdir(folder := os.path.join(parent, own))
        except OSError:
            os.mkdir(folder := os.path.join(tempfile.gettempdir(), own), 0o777 if _WINDOWS else 0o700)
        self.folder, self.name = folder, os.path.join(folder, os.path.basename(path))

    def prepare(self) -> None:
        """All that can fail before an old file is touched."""
        self._suffixes = sorted(each[len(os.path.basename(self.name)) :] for each in os.listdir(self.folder))[::-1]
        for suffix in self._suffixes:
            _take_after(self.name + suffix, self._real + suffix)

    def publish(self) -> None:
        """The old main file goes first and the new one comes last, so none is ever seen with another's side files."""
        in_place, aside, can_undo = not self._renamed and _is_held(self._real), f"{self.name}.old", False
        try:
            if len(self._suffixes) > 1 and _has_contents(self._real):
                _move(self._real, aside, in_place)
                can_undo = True
            for suffix in self._suffixes:
                _move(self.name + suffix, os.path.realpath(self._real + suffix), in_place and not suffix)
                can_undo = False
                if suffix and os.path.islink(self._path):  # gensim looks for them by the name that it is given
                    Path(self._path + suffix).unlink(missing_ok=True)
                    os.symlink(os.readlink(self._path) + suffix, self._path + suffix)
        except OSError as error:
            if can_undo:
                _move(aside, self._real, in_place)
            cause = f"cannot replace {self._real} ({error.strerror}); the new files that it lacks are in {self.folder}"
            raise OSError(error.errno, cause) from error
        shutil.rmtree(self.folder, ignore_errors=True)


def _move(source: str, target: str, in_place: bool) -> None:
    """Where a rename cannot serve, the bytes are copied and the source is left empty."""
    with contextlib.suppress(OSError):
        if not in_place:
            return os.replace(source, target)
    shutil.copyfile(source, target)
    Path(source).write_bytes(b"")


def _take_after(new: str, old: str) -> None:
    """A file that will replace another gets its owner, mode and ACL, and must be on the disk first."""
    if not os.path.exists(old):
        return
    try:
        with open(new, "r+b") as file:
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):  # any other says that this mount has no fsync
            raise
    with contextlib.suppress(OSError, AttributeError):  # one that it got from the folder
        os.removexattr(new, _ACL)
    for owner in (-1, os.stat(old).st_uid):  # anyone may keep the group, but only root the user
        with contextlib.suppress(OSError, AttributeError):
            os.chown(new, owner, os.stat(old).st_gid)
    with contextlib.suppress(OSError):  # some file systems have no modes
        shutil.copystat(old, new)
        os.utime(new)
