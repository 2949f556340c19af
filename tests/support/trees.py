"""Easyconfigs trees for the tests."""

from pathlib import Path

from easybuild.framework.easyconfig.parser import EasyConfigParser

from benchenv.upstream.layout import installed_tree

OSU = installed_tree() / "o/OSU-Micro-Benchmarks"


def tree_with(osu_files, folder=Path("tree")):
    """The installed tree, with only these files for OSU."""
    (folder / "o" / OSU.name).mkdir(parents=True)
    others = [*(path for path in installed_tree().iterdir() if len(path.name) == 1), *OSU.parent.iterdir()]
    for path in (path for path in others if path not in (OSU, OSU.parent)):
        (folder / path.relative_to(installed_tree())).symlink_to(path)
    for path in osu_files:
        (folder / "o" / OSU.name / path.name).write_bytes(path.read_bytes())
    return folder


def parameters(path):
    """The parameters of a file as EasyBuild reads them, without its local variables."""
    values = EasyConfigParser(str(path)).get_config_dict()
    values["patches"] = [patch % values for patch in values.get("patches", ())]
    return {name: value for name, value in values.items() if not name.startswith(("local_", "_"))}


def changed_lines(diff):
    """How many lines a unified diff changes: a replaced line counts once."""
    lines = [line for line in diff.splitlines() if not line.startswith(("+++", "---"))]
    return max(sum(line.startswith(sign) for line in lines) for sign in "+-")
