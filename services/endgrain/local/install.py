"""Installing Postgres, Redis and MinIO from conda-forge, once for all homes."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path

import platformdirs
from filelock import FileLock

from endgrain.basics.errors import EndgrainError

PINS = files("endgrain.local").joinpath("servers.txt").read_text().split()


def installed_servers(downloads: Path, report: Callable[[str], None]) -> Path:
    """Returns the folder of the servers' programs."""
    return installed("Postgres, Redis and MinIO (about 90 MB, once)", PINS, downloads, report)


def installed(what: str, specs: Sequence[str], downloads: Path, report: Callable[[str], None]) -> Path:
    # Root runs Postgres as `nobody`, who may not be able to enter root's own folders.
    parent = platformdirs.site_cache_path("endgrain") if os.geteuid() == 0 else downloads
    prefix = parent / f"servers-{hashlib.sha256(' '.join(specs).encode()).hexdigest()[:12]}"
    complete = prefix / "complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            with FileLock(parent / "install.lock"):
                if not complete.exists():
                    report(f"Installing {what}...")
                    install_packages(specs, prefix, downloads)
                    os.sync()  # or a power cut could leave the mark beside empty programs
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def install_packages(specs: Sequence[str], prefix: Path, downloads: Path) -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "channels"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise EndgrainError(f"Could not install {', '.join(specs)} from conda-forge: {error}") from error
