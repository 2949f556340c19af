"""Reach GitHub through the site's `eb`, which has the account and the user, and keeps the token to itself."""

import os
import tempfile
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from benchenv.base import process
from benchenv.base.errors import BenchenvError, InputError, ToolError
from benchenv.base.names import clip
from benchenv.build.eb_command import Eb, find_eb
from benchenv.config import Site
from benchenv.record.privacy import Redactor
from benchenv.report.wording import one_line

T = TypeVar("T")

_HOOKS = Path(__file__).with_name("github_hooks.py")
# Each request has EasyBuild's download-timeout. This is the limit of a whole call, with the download of a branch.
_SECONDS = 1800


class GitHubError(ToolError):
    """GitHub refused a request, or could not be reached."""


class _Failure(msgspec.Struct, frozen=True):
    kind: Literal["no-keyring", "no-token", "http", "timeout", "connection", "other"]
    step: str = ""
    message: str = ""
    status: int = 0
    headers: dict[str, str] = {}


class _Answer(msgspec.Struct, frozen=True):
    """What github_hooks.py reports."""

    result: Any = None
    failure: _Failure | None = None


@dataclass(frozen=True)
class GitHub:
    """One pull request, as the site's `eb` reaches it."""

    eb: Eb
    user: str | None
    repository: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.repository}#{self.number}"

    def call(self, action: Literal["fetch", "check", "post"], result: type[T], **details: Any) -> T:
        """Run the function of that name in github_hooks.py."""
        account, _, repo = self.repository.partition("/")
        request = {"action": action, "user": self.user, "account": account, "repo": repo, "number": self.number}
        redact = Redactor(self.eb.env, self.eb.argv)
        with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
            argv, extra, file = self.eb.hooked(request | details | {"download": f"{folder}/download"}, Path(folder))
            # The last --hooks counts. With --terse and no easyconfig, eb runs the start hook and exits.
            argv += [f"--hooks={_HOOKS}", "--terse", f"--tmpdir={folder}"]
            # In an extended dry run eb would only pretend to post.
            argv.append("--disable-extended-dry-run")
            # Inside a checkout, `git apply` would take the diff to be for that checkout, and skip every file.
            extra |= {"TMPDIR": folder, "GIT_CEILING_DIRECTORIES": os.path.realpath(folder)}
            ended = process.capture(argv, env={**self.eb.env, **extra}, timeout=_SECONDS)
            if not file.exists():
                said = (ended.stderr.strip() or ended.stdout.strip()).rpartition("\n")[2] or "it printed nothing"
                fix = "Check EasyBuild's configuration and hooks (eb --show-config)."
                raise ToolError(f"{argv[0]} stopped: {redact(said)}", place=self.name, fix=fix)
            answer = msgspec.json.decode(file.read_bytes(), type=_Answer)
        if failure := answer.failure:
            raise self._error(msgspec.structs.replace(failure, message=clip(one_line(redact(failure.message)), 300)))
        return msgspec.convert(answer.result, result)

    def _error(self, failure: _Failure) -> BenchenvError:
        if failure.kind == "no-keyring":
            cause = f"the Python of {self.eb.argv[0]} lacks the keyring package, with which EasyBuild reads its token"
            return ToolError(cause, fix="Install keyring there, and see `eb --check-github`.")
        if failure.kind == "no-token":
            fix = f"Store one with `{self._install_token}`, in a keyring that opens without a prompt."
            return InputError(f"EasyBuild finds no GitHub token for {self.user}", fix=fix)
        cause, fix = self._explained(failure)
        return GitHubError(f"cannot {failure.step}: {cause}", place=self.name, fix=fix)

    @property
    def _install_token(self) -> str:
        return f"eb --install-github-token --github-user={self.user or 'NAME'}"

    def _explained(self, failure: _Failure) -> tuple[str, str]:
        """The cause of a failed request, and its fix."""
        if failure.kind == "timeout":
            return "GitHub did not answer in time", "Try again, or raise EasyBuild's download-timeout."
        if failure.kind == "connection":
            return f"the connection to GitHub failed: {failure.message}", "Check the network and the proxy settings."
        if failure.kind == "other":
            return failure.message, ""
        said = f"{failure.status} {failure.message}"
        if failure.status == 401:
            fix = f"Replace it with `{self._install_token} --force`."
            return f"GitHub refused the token of {self.user} ({said})", fix
        spent = failure.headers.get("x-ratelimit-remaining") == "0"
        if failure.status == 429 or (failure.status == 403 and (spent or "rate limit" in failure.message.lower())):
            more = "" if self.user else " With EasyBuild's github-user and a token the limit is higher."
            return f"GitHub's rate limit was reached ({said})", f"Try again {_when(failure.headers, spent)}.{more}"
        if failure.status == 404 and failure.step == "read the pull request":
            return f"it does not exist ({said})", "Check the number, pr-target-account and pr-target-repo."
        if failure.status in (403, 404) and self.user:
            return f"GitHub answered {said}", "Check that the token may use the repository, and write gists."
        return f"GitHub answered {said}", "Try again later." if failure.status >= 500 else ""


def find_github(site: Site, number: int, *, repository: str | None = None, user: str | None = None) -> GitHub:
    """By default the repository and the user are those of EasyBuild's configuration."""
    eb = find_eb(site, dict(os.environ))
    account = eb.settings.get("pr-target-account", "easybuilders")
    configured = f"{account}/{eb.settings.get('pr-target-repo', 'easybuild-easyconfigs')}"
    return GitHub(eb, user or eb.settings.get("github-user"), repository or configured, number)


def _when(headers: dict[str, str], spent: bool) -> str:
    """When a rate limit ends."""
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return f"in {seconds} s"
    if spent and (reset := headers.get("x-ratelimit-reset", "")).isdecimal() and len(reset) <= 10:
        return f"after {datetime.fromtimestamp(int(reset), timezone.utc):%H:%M:%S} UTC"
    return "in a few minutes"
