"""Find the one Spack install that a spec matches."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import write_atomically
from benchenv.catalog import Catalog
from benchenv.config import Site
from benchenv.installs.modules import Loader
from benchenv.installs.spack_command import SpackInstall, find_spack
from benchenv.recipes.spack_environment import as_yaml
from benchenv.recipes.spack_package import NAMESPACE, REPO, package_files


def find_spec(spec: str, site: Site, catalog: Catalog, env: Mapping[str, str]) -> tuple[SpackInstall, Loader]:
    """Return the one install that matches `spec`, and its loader.

    Spack is given benchenv's packages in a temporary repository: it needs them to load an install that was built from
    them, and the site's Spack may not have them.
    """
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        for suite in catalog.suites.values():
            for path, data in package_files(suite).items():
                write_atomically(Path(folder, path), data)
        scope = {"repos": {NAMESPACE: str(Path(folder, REPO))}}
        write_atomically(Path(folder, "config/repos.yaml"), as_yaml(scope))
        spack = find_spack(site, env).within("-C", f"{folder}/config")
        found = spack.find(spec)
        if not found and site.prefix:
            tree = {"config": {"install_tree": {"root": str(site.prefix / "spack")}}}
            write_atomically(Path(folder, "config/config.yaml"), as_yaml(tree))
            found = spack.find(spec)
        if len(found) != 1:
            listed = ", ".join(f"{each.name}@{each.version} /{each.hash[:7]}" for each in found[:10])
            fix = f"Name one by its /hash: {listed}." if found else "`spack find` lists what is installed."
            raise InputError(f"{len(found) or 'none'} of Spack's installs match {spec!r}", place="--spec", fix=fix)
        return found[0], spack.loader(found[0])
