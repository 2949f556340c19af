"""Say why an EasyBuild build failed."""

import re
from collections.abc import Sequence

from benchenv.base.names import clip
from benchenv.recipes.easyconfig import Recipe
from benchenv.record.model import Finding

_LONGEST_EVIDENCE = 500
_TELLING = re.compile(r"\berror\b|\bfatal\b|undefined reference|cannot find|not found", re.IGNORECASE)


def explain_failure(recipe: Recipe, message: str, output: Sequence[str]) -> Finding:
    """`message` is EasyBuild's error, and `output` the end of the command that failed, if one did."""
    message = " ".join(re.sub(r"^Installation of \S+ failed: ", "", message).strip("'\"").replace("\\n", " ").split())
    cell = recipe.cell
    if "Checksum verification" in message:
        cause, remedy = "checksum-mismatch", "Remove the file and get it again. Do not change the checksum to match."
    elif missing := re.search(r"Couldn't find file '?([^\s']+)", message):
        cause, message = "source-missing", f"{missing[1]} is in no source folder and was not downloaded"
        ours = cell.version in cell.suite.releases and missing[1] == cell.suite.archive_name(cell.version)
        where = f"{cell.suite.archive_url(cell.version)} as {missing[1]}" if ours else "it"
        remedy = f"Save {where} in a folder, and name that with --sources or site.sources."
    elif "Missing dependencies" in message or "Missing modules" in message:
        cause, remedy = "dependency-missing", "Add the folder that holds their easyconfigs to site.robot_paths."
    elif "Sanity check failed" in message:
        cause, remedy = "sanity-check-failed", "The install is incomplete. Look for warnings from configure in the log."
    else:
        cause, remedy = "build-failed", "Read the end of the log."
        message = next((line.strip() for line in output if _TELLING.search(line)), message)
    return Finding(cause, "error", clip(message, _LONGEST_EVIDENCE), remedy)
