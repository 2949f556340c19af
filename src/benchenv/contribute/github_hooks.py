"""Hooks that `eb` loads to fetch a pull request or post a test report, with its own GitHub code and settings.

This file runs in the site's EasyBuild, so it uses Python 3.6 only and does not import benchenv.
It parses no easyconfig.
"""

import http.client
import io
import itertools
import json
import os
import re
import shutil
import socket
import urllib.error
import urllib.request
import urllib.response
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Set

from easybuild.base import rest
from easybuild.tools import filetools, github
from easybuild.tools.build_log import EasyBuildError
from easybuild.tools.config import build_option
from easybuild.tools.hooks import load_hooks

_REQUEST = json.loads(Path(os.environ["BENCHENV_EB_REQUEST"]).read_text(encoding="utf-8"))
_SITE_HOOKS = load_hooks(_REQUEST["site_hooks"])
_TREE = "easybuild/easyconfigs/"
_PER_PAGE = 100
#: What is under way, and what went wrong with the latest request, if anything did.
_state: Dict[str, Any] = {"step": "start", "failure": None}
globals().update(_SITE_HOOKS)


def start_hook() -> None:
    if "start_hook" in _SITE_HOOKS:
        _SITE_HOOKS["start_hook"]()
    _watch_requests()
    token = github.fetch_github_token(_REQUEST["user"])
    # EasyBuild would ask the keyring again for every request.
    github.fetch_github_token = lambda user: token
    answer: Dict[str, Any]
    try:
        if not token and _REQUEST["action"] != "fetch":
            answer = {"failure": {"kind": "no-token" if github.HAVE_KEYRING else "no-keyring"}}
        else:
            answer = {"result": {"fetch": _fetch, "check": _check, "post": _post}[_REQUEST["action"]]()}
    except Exception as error:  # EasyBuild's handlers of network errors raise all kinds, TypeError among them.
        failure = _state["failure"] or {"kind": "other", "message": str(getattr(error, "msg", error))}
        for part in (token or "").split():
            failure["message"] = failure["message"].replace(part, "***")
        answer = {"failure": dict(failure, step=_state["step"])}
    Path(_REQUEST["answer"]).write_text(json.dumps(answer), encoding="utf-8")


def _watch_requests() -> None:
    """Give every request a time limit, and keep the cause of a failure, which EasyBuild's messages leave out."""

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                result = function(*args, **kwargs)
            except (OSError, http.client.HTTPException) as error:
                if error is not _state.get("error"):
                    _state.update(error=error, failure=_describe(error))
                raise
            _state["failure"] = None
            return result

        return call

    def read_whole(*args: Any, urlopen: Any = urllib.request.urlopen, **kwargs: Any) -> Any:
        """EasyBuild reads a download in blocks, and then a connection that ends early looks like a shorter file."""
        with urlopen(*args, **kwargs) as reply:
            return urllib.response.addinfourl(io.BytesIO(reply.read()), reply.info(), reply.geturl(), reply.getcode())

    socket.setdefaulttimeout(build_option("download_timeout"))
    # By default a download that meets a rate limit is tried again for five minutes, in silence.
    filetools.DEFAULT_DOWNLOAD_MAX_ATTEMPTS = 2
    rest.Client.request = watched(rest.Client.request)
    urllib.request.urlopen = watched(read_whole)


def _describe(error: Exception) -> Dict[str, Any]:
    if isinstance(error, urllib.error.HTTPError):
        message = str(error.reason)
        with suppress(Exception):
            message = str(json.loads(error.read().decode())["message"])
        headers = {name.lower(): value for name, value in error.headers.items()}
        return {"kind": "http", "status": error.code, "message": message, "headers": headers}
    reason = getattr(error, "reason", error)
    return {"kind": "timeout" if isinstance(reason, socket.timeout) else "connection", "message": str(reason)}


def _pull_request() -> Any:
    _state["step"] = "read the pull request"
    return github.fetch_pr_data(_REQUEST["number"], _REQUEST["account"], _REQUEST["repo"], _REQUEST["user"])[0]


def _check() -> str:
    """Ask for the pull request with the token, which shows that both exist. Returns its head."""
    return str(_pull_request()["head"]["sha"])


def _fetch() -> Dict[str, Any]:
    number, download = _REQUEST["number"], Path(_REQUEST["download"])
    before = _pull_request()
    _state["step"] = "download its files"
    # `eb --from-pr` knows the repository by one name only, and this lets it take pr-target-repo.
    github.GITHUB_EASYCONFIGS_REPO = _REQUEST["repo"]
    try:
        github.fetch_easyconfigs_from_pr(number, path=str(download))
    except EasyBuildError as error:
        if before["merged"] and "path to patched file" in error.msg:
            raise ValueError(f"it was merged, and its branch no longer has {Path(error.msg).name}") from None
        raise
    after = _pull_request()
    # The diff names no commit. It is that of the head if the head is the same before and after.
    if (before["head"]["sha"], before["state"]) != (after["head"]["sha"], after["state"]):
        raise ValueError("it changed while it was being fetched")

    _state["step"] = "copy its files"
    diff = str(download / Path(before["diff_url"]).name)
    changed = filetools.det_patched_files(diff, omit_ab_prefix=True, github=True)
    kept = filetools.det_patched_files(diff, omit_ab_prefix=True, github=True, filter_deleted=True)
    renamed = re.findall(r"^rename from (.+)$", Path(diff).read_bytes().decode(errors="replace"), re.MULTILINE)
    used = [name for name in kept if name.startswith(_TREE) and not name.startswith(_TREE + "__archive__/")]
    files = [name[len(_TREE) :] for name in used]
    # If the diff was applied, the download holds links into the patched branch.
    branch = next((path.resolve().parent for path in download.iterdir() if path.is_symlink()), None)
    _copy(branch or download, files, _only_on_branch(branch, files) if branch else [])
    return {
        "repository": _REQUEST["account"] + "/" + _REQUEST["repo"],
        "number": number,
        "commit": before["head"]["sha"],
        "state": "merged" if before["merged"] else before["state"],
        "target_branch": before["base"]["ref"],
        "target_commit": (branch.parents[1] / "latest-sha").read_text().strip() if branch else None,
        "files": files,
        "deleted": [name for name in changed if name not in kept] + renamed,
        "unused": [name for name in kept if name not in used],
    }


def _only_on_branch(branch: Path, files: List[str]) -> List[str]:
    """What the target branch adds to the robot path, and the patches beside its easyconfigs and those of `files`.

    Like `eb --from-pr`, this prefers the robot path's version of a dependency. It also keeps the copy small.
    """
    known: Set[str] = set()
    for top in build_option("robot_path") or ():
        known.update(path.name for pattern in ("*", "*/*", "?/*/*") for path in Path(top).glob(pattern))
    paths = [path for path in branch.glob("?/*/*") if path.is_file() and path.resolve() == path]
    new = {path for path in paths if path.name not in known}
    folders = {path.parent for path in new} | {(branch / name).parent for name in files}
    patches = {path for path in paths if path.parent in folders and path.suffix != ".eb"}
    return [str(path.relative_to(branch)) for path in new | patches]


def _copy(source: Path, files: List[str], others: List[str]) -> None:
    source = source.resolve()
    for name in {*files, *others}:
        if (source / name).resolve() != source / name:
            raise ValueError(f"{name} is a link, and could stand for any file of this host")
        target = Path(_REQUEST["tree"], name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(str(source / name), str(target))


def _get(address: Callable[[Any], Any], page: int) -> List[Any]:
    status, data = github.github_api_get_request(address, _REQUEST["user"], per_page=_PER_PAGE, page=page)
    if status != 200:
        raise ValueError(f"GitHub answered with status {status}")
    return list(data)


def _comments() -> Iterator[str]:
    def address(api: Any) -> Any:
        return api.repos[_REQUEST["account"]][_REQUEST["repo"]].issues[_REQUEST["number"]].comments

    user = _REQUEST["user"].lower()
    for page in itertools.count(1):
        comments = _get(address, page)
        yield from (each["body"] for each in comments if (each["user"] or {}).get("login", "").lower() == user)
        if len(comments) < _PER_PAGE:
            return


def _earlier_gist() -> Optional[str]:
    gists = _get(lambda api: api.gists, 1)
    return next((each["html_url"] for each in gists if _REQUEST["gist_name"] in each["files"]), None)


def _post() -> Dict[str, Any]:
    """Make the gist and the comment, unless an earlier try has made them: its answer may have been lost."""
    head = _check()
    _state["step"] = "make the gist"
    earlier = _earlier_gist()
    url = earlier or github.create_gist(_REQUEST["full"], _REQUEST["gist_name"], _REQUEST["title"], _REQUEST["user"])
    # Upstream's merge check would take this word for a pass, even in the user's name.
    url = url.replace("SUCCESS", "success")
    _state["step"] = "post the comment for " + url
    repeated = bool(earlier) and any(url in text for text in _comments())
    comment = _REQUEST["comment" if head == _REQUEST["commit"] else "comment_if_moved"]
    comment = comment.replace(_REQUEST["gist_mark"], url).replace(_REQUEST["head_mark"], head)
    if not repeated:
        github.post_comment_in_issue(
            _REQUEST["number"], comment, _REQUEST["account"], _REQUEST["repo"], _REQUEST["user"]
        )
    return {"gist_url": url, "comment": comment, "repeated": repeated}
