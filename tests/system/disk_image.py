"""An ext4 file system in a file, whose power can be cut and which can be filled."""

import errno
import fcntl
import os
import shutil
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from harness import eventually

SHUTDOWN, WITHOUT_FLUSHING_THE_JOURNAL = 0x8004587D, 2
SIZE = 3 * 10**9


class CannotMount(Exception):
    pass


class DiskImage:
    def __init__(self, folder: Path) -> None:
        self.root, self._image = folder.resolve() / "disk", folder.resolve() / "disk.img"

    def __enter__(self) -> "DiskImage":
        if os.geteuid() != 0 or shutil.which("mkfs.ext4") is None:
            raise CannotMount("a disk image needs root and mkfs.ext4")
        self.root.mkdir()
        with self._image.open("xb") as file:
            file.truncate(SIZE)
        subprocess.run(["mkfs.ext4", "-q", "-m", "0", "-E", "lazy_journal_init", self._image], check=True)
        self._mount()
        return self

    def __exit__(self, *_) -> None:
        self._kill_its_users()
        self._unmount()
        self._image.unlink()

    def cut_power(self) -> None:
        """Drops every write that was not flushed, kills what works on the disk, and mounts it again."""
        with self._own_root() as root:
            fcntl.ioctl(root, SHUTDOWN, struct.pack("I", WITHOUT_FLUSHING_THE_JOURNAL))
        self._kill_its_users()
        self._unmount()
        self._mount()

    @contextmanager
    def filled(self) -> Iterator[None]:
        """To the last block, as another program would fill it."""
        with self._own_root() as root:
            filler = os.open("filler", os.O_CREAT | os.O_WRONLY, dir_fd=root)
            try:
                for size in (2**power for power in range(31, 11, -1)):
                    self._grow(filler, size)
                yield
            finally:
                os.close(filler)
                os.unlink("filler", dir_fd=root)

    @staticmethod
    def _grow(filler: int, size: int) -> None:
        try:
            while True:
                os.posix_fallocate(filler, os.fstat(filler).st_size, size)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    @contextmanager
    def _own_root(self) -> Iterator[int]:
        """Only ever a descriptor on the loop device that holds this image."""
        root = os.open(self.root, os.O_RDONLY)
        try:
            device = os.fstat(root).st_dev
            backing = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop/backing_file")
            if not (backing.exists() and Path(backing.read_text().strip()).samefile(self._image)):
                raise RuntimeError(f"{self.root} is not the mounted image")
            yield root
        finally:
            os.close(root)

    def _mount(self) -> None:
        mount = ["mount", "-o", "loop,noinit_itable", self._image, self.root]
        if (done := subprocess.run(mount, capture_output=True, text=True)).returncode != 0:
            raise CannotMount(done.stderr.strip())

    def _unmount(self) -> None:
        eventually(lambda: subprocess.run(["umount", self.root], capture_output=True).returncode == 0)

    def _kill_its_users(self) -> None:
        def kill() -> int:
            users = 0
            for process in psutil.process_iter():
                with suppress(psutil.Error, OSError):
                    if Path(os.readlink(f"/proc/{process.pid}/cwd")).is_relative_to(self.root):  # noqa: PTH115
                        process.kill()
                        users += 1
            return users

        eventually(lambda: kill() == 0)
