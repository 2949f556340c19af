"""Find a suite's release archive in source folders, and make sure that it is one."""

import gzip
import io
import re
import tarfile
import typing
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from benchenv.base.errors import InputError
from benchenv.catalog import Suite
from benchenv.catalog.suites import CmakeOption


def find_archive(suite: Suite, version: str, folders: Iterable[Path]) -> Path | None:
    """Find a suite's source archive in `folders`, each of which may be flat or in EasyBuild's layout."""
    name = suite.easybuild_name
    parts = ("", name, f"{name[0].lower()}/{name}")
    paths = (folder / part / suite.archive_name(version) for folder in folders for part in parts)
    return next((path for path in paths if path.is_file()), None)


def inspect_archive(
    source: Path | bytes, suite: Suite, start_dir: str, expected: str | None, place: str
) -> tuple[CmakeOption, ...]:
    """Make sure that this is a whole archive that the suite's recipe can build, and read its CMake options.

    `expected` is the version or commit that the name of its top folder must have, if that names one.
    """
    text, top, build_file = None, "", PurePosixPath(start_dir, suite.build_file)
    try:
        packed = io.BytesIO(source) if isinstance(source, bytes) else source
        with gzip.open(packed) as unpacked, tarfile.open(fileobj=unpacked, mode="r:") as archive:
            for member in archive:
                parts = PurePosixPath(member.name).parts
                if parts[1:] == build_file.parts and (stream := archive.extractfile(member)):
                    top, text = parts[0], stream.read(2**22).decode(errors="replace")
            # Read to the end, so that gzip verifies its own checksum.
            unpacked.seek(0, io.SEEK_END)
    except (tarfile.TarError, EOFError, OSError, KeyError, zlib.error) as error:
        raise InputError(f"not a whole .tar.gz archive: {error}", place=place) from None
    if text is None:
        raise InputError(f"not an archive of {suite.name}: its top folder has no {build_file}", place=place)
    named = re.search(r"-v?([0-9a-f]{40}|[0-9]+\.[0-9.-]+)$", top)
    if named and expected and named[1] != expected:
        fix = "`benchenv catalog add-version --force` accepts it."
        raise InputError(f"its top folder is {top}, which is not {expected}", place=place, fix=fix)
    if suite.build_file != "CMakeLists.txt":
        return ()
    options = tuple(option for option in typing.get_args(CmakeOption) if re.search(rf"\b{option}\b", text))
    if not {"NO_MPI", "USE_MPI"} & set(options):
        raise InputError("its CMakeLists.txt has neither NO_MPI nor USE_MPI, so MPI cannot be turned on", place=place)
    return options
