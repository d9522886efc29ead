"""Writing files so that a failure loses nothing, and each keeps its permissions and any link to it.

A *main* file may have *side* files, named after it, in which gensim keeps large arrays. A save writes them all as a
*draft*, in a new folder of its own. So whatever is in that folder is the save's, and no other folder is ever listed.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .locks import locked
from .machine import read_words, working_folder
from .threads import uninterrupted

_WINDOWS = os.name == "nt"
_ACL = "system.posix_acl_access"
#: An address of another kind than `file://`, or a name for a file that is open already.
_ELSEWHERE = re.compile(r"(?!file://)\w[\w+.-]+://|/dev/(std(out|err)$|fd/)|/proc/\w+/fd/")


def local_path(url: str) -> str:
    """Return the path that a `file://` address, or a path with `~`, stands for."""
    path = url.removeprefix("file://")
    return os.path.expanduser(re.sub(r"^/(?=[A-Za-z]:)", "", path) if _WINDOWS else path)


def _status(path: str) -> os.stat_result | None:
    """Look at a file once. Between two looks, another saver may have moved it."""
    try:
        return os.stat(path)
    except OSError as error:
        if error.errno is None:  # a signal handler raised it
            raise
        return None


def plain_path(target: Any) -> str | None:
    """Return the path of a target that is a local file, or would become one. A URL, a pipe or an open file has none."""
    if not isinstance(target, (str, os.PathLike)) or _ELSEWHERE.match(os.fsdecode(target)):
        return None
    path = local_path(os.fsdecode(target))
    found = _status(path)
    return path if found is None or stat.S_ISREG(found.st_mode) else None


@contextlib.contextmanager
def replacing(*targets: Any, renamed: bool = False, precious: bool = True) -> Iterator[list[Any]]:
    """Yield a name to write for each target. Unless the block raises, what it wrote then takes the target's place.

    A target that is no local file is yielded as it is. With `renamed`, the old file is not overwritten even if this
    program has it open. If an old file cannot be replaced, the new one is left in its folder if it is `precious`.
    """
    paths = [plain_path(target) for target in targets]
    drafts = [_Draft(path, renamed) for path in paths if path]
    try:
        for draft in drafts:
            draft.make_folder()
        names = (draft.name for draft in drafts)
        yield [next(names) if path else target for path, target in zip(paths, targets, strict=True)]
        for draft in drafts:
            draft.flush()
        if len(drafts) == 1 and drafts[0].is_one_new_file() and drafts[0].rename():
            return  # one rename is atomic, and a lock and a thread would double the time of a small save
        if drafts:
            uninterrupted(lambda: _publish(drafts))
    finally:
        for draft in drafts:
            if not (draft.stranded and precious):
                draft.discard()


def _publish(drafts: list[_Draft]) -> None:
    """Put drafts in their places. Of two savers of one path, the later waits, and then replaces all the files."""
    with locked(drafts[-1].real):
        for draft in drafts:
            draft.publish()


def _has_contents(path: str) -> bool:
    found = _status(path)
    return found is not None and found.st_size > 0


def _is_writable(path: str) -> bool:
    """Return whether a file can be written, or made if there is none."""
    before = _status(path)
    if before is None:
        return os.access(os.path.dirname(path), os.W_OK)
    return os.access(path, os.W_OK) or _status(path) != before


def _is_held(path: str) -> bool:
    """Return whether some program is likely to have a file open, and to read the new bytes through that handle.

    That is so for an empty file, as `mkstemp` makes, and for one that this program has open other than by a mapping.
    """
    with contextlib.suppress(OSError):
        found = os.stat(path)
        if not found.st_size:
            return True
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), found):
                    maps = read_words(Path("/proc/self/maps"))  # where there are none, only a writer's handle counts
                    return str(found.st_ino) not in maps if maps else os.write(descriptor, b"") == 0
    return False


class _Draft:
    """A main file and its side files, in a new folder beside the file that they will replace."""

    def __init__(self, path: str, renamed: bool) -> None:
        self._path = path
        self._renamed = renamed
        self.real = os.path.realpath(path) if os.path.islink(path) else os.path.join(working_folder(), path)
        self._folder = os.path.join(os.path.dirname(self.real), f".partial.{os.urandom(6).hex()}")
        #: What follows the main file's name in that of each file, with the main file's empty suffix last.
        self._suffixes: list[str] = []
        #: Whether it could not be published, so that its folder holds the only copy of some files.
        self.stranded = False

    @property
    def name(self) -> str:
        return os.path.join(self._folder, os.path.basename(self._path))

    def make_folder(self) -> None:
        parent = os.path.dirname(self.real)
        if not os.path.isdir(parent):
            raise FileNotFoundError(errno.ENOENT, f"cannot write {self._path}: create the folder {parent} first")
        if not _is_writable(self.real):
            cause = f"cannot write {self._path}: name a writable file, or a new one in a writable folder"
            raise PermissionError(errno.EACCES, cause)
        try:
            os.mkdir(self._folder)
        except OSError as error:
            if error.errno is None:  # a signal handler raised it
                raise
            self._folder = os.path.join(tempfile.gettempdir(), os.path.basename(self._folder))
            os.mkdir(self._folder, 0o777 if _WINDOWS else 0o700)

    def flush(self) -> None:
        """Note which files were written. Those that will replace others must be on the disk first."""
        # macOS may list a name with its accents decomposed, and may add a `._NAME` of its own beside each file.
        stem = unicodedata.normalize("NFC", os.path.basename(self._path))
        names = (unicodedata.normalize("NFC", name) for name in os.listdir(self._folder))
        self._suffixes = sorted((name.removeprefix(stem) for name in names if name.startswith(stem)), reverse=True)
        if _has_contents(self.real):
            for suffix in self._suffixes:
                _sync(self.name + suffix)

    def is_one_new_file(self) -> bool:
        return self._suffixes == [""] and not os.path.exists(self.real)

    def rename(self) -> bool:
        """Rename the main file into its place, and return whether the file system allowed that."""
        try:
            os.replace(self.name, self.real)
        except OSError as error:
            if error.errno is None:  # a signal handler raised it
                raise
            return False
        return True

    def publish(self) -> None:
        """The old main file goes first and the new one comes last, so none is ever seen with another's side files."""
        in_place = not self._renamed and _is_held(self.real)
        aside = f"{self._folder}{os.sep}.old"
        can_undo = False
        try:
            for suffix in self._suffixes:
                _take_after(self.name + suffix, self.real + suffix)
            if len(self._suffixes) > 1 and _has_contents(self.real):
                _move(self.real, aside, in_place)
                can_undo = True
            for suffix in self._suffixes:
                if suffix:
                    _move(self.name + suffix, os.path.realpath(self.real + suffix), in_place=False)
                    can_undo = False
                    _link_side_file(self._path, suffix)
                else:
                    _move(self.name, self.real, in_place)
        except OSError as error:
            self.stranded = True
            if can_undo:
                _move(aside, self.real, in_place)
            cause = f"cannot replace {self.real} ({error.strerror}); the new files that it lacks are in {self._folder}"
            raise OSError(error.errno, cause) from error

    def discard(self) -> None:
        try:
            os.rmdir(self._folder)
        except OSError as error:
            if error.errno is None:  # a signal handler raised it
                raise
            shutil.rmtree(self._folder, ignore_errors=True)


def _link_side_file(path: str, suffix: str) -> None:
    """gensim looks for side files by the name that it was given, so each link on the way to the file gets its own."""
    while os.path.islink(path):
        leads_to = os.readlink(path)
        Path(path + suffix).unlink(missing_ok=True)
        os.symlink(leads_to + suffix, path + suffix)
        path = os.path.join(os.path.dirname(path), leads_to)


def _move(source: str, target: str, in_place: bool) -> None:
    """Rename a file. Where a rename cannot serve, copy its bytes into the target, and leave the source empty."""
    if not in_place:
        with contextlib.suppress(OSError):
            return os.replace(source, target)
    shutil.copyfile(source, target)
    Path(source).write_bytes(b"")


def _sync(path: str) -> None:
    try:
        with open(path, "r+b") as file:
            os.fsync(file.fileno())
    except OSError as error:
        # Any other error of the system's says only that this mount has no fsync.
        if error.errno in (None, errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise


def _take_after(new: str, old: str) -> None:
    """Give a file the owner, the mode and the ACL of the one that it will replace, as far as the system allows."""
    try:
        status = os.stat(old)
    except FileNotFoundError:
        return
    with contextlib.suppress(OSError, AttributeError):
        os.removexattr(new, _ACL)  # it may have inherited one from the folder
    for owner in (-1, status.st_uid):  # anyone may keep the group, but only root the user
        with contextlib.suppress(OSError, AttributeError):
            os.chown(new, owner, status.st_gid)
    with contextlib.suppress(OSError):
        shutil.copystat(old, new)
    with contextlib.suppress(OSError):
        os.utime(new)  # `copystat` copied the old times, even if it failed afterwards
