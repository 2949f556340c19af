"""Post a record on a pull request, as a gist and a comment."""

import uuid
from dataclasses import dataclass

from msgspec.structs import replace

from benchenv.base.arguments import checked
from benchenv.base.digest import digest_of
from benchenv.base.errors import InputError
from benchenv.config import Site
from benchenv.contribute.github import GitHub, find_github
from benchenv.record.model import PullRequest, Record
from benchenv.report.easybuild import render_comment, render_full


@dataclass(frozen=True)
class Uploaded:
    """A test report on GitHub. It is `repeated` if an earlier call had posted it, so that this one posted nothing."""

    gist_url: str
    comment: str
    repeated: bool

    @property
    def message(self) -> str:
        return f"{'The test report was posted already' if self.repeated else 'Posted the test report'}: {self.gist_url}"


def upload_test_report(
    record: Record, *, pr: int | None = None, site: Site | None = None, user: str | None = None
) -> Uploaded:
    """Post the full report as a public gist, and a comment that links to it, through EasyBuild's GitHub set-up.

    `pr` is needed unless the record is of a pull request. Calling it again makes only what is still missing.
    """
    if not record.host.name or any(part.host is None for part in record.parts):
        raise InputError("a test report needs records, and plain logs show no build", place="--upload-test-report")
    if record.finished is None:
        fix = "Finish it first, with --resume."
        raise InputError("the campaign is not finished, so it is not posted", place="--upload-test-report", fix=fix)
    github = destination(site or Site(), record.pull_request, pr, user)
    record = replace(record, github_user=github.user)
    # The name tells a later call that this report has its gist. A resume with nothing to do changes only the end time.
    name = f"easybuild_test_report_{digest_of((record.id, render_full(replace(record, finished='-'))))[:16]}.md"
    # These stand for the gist's address and the pull request's head, until eb has them.
    gist, head = uuid.uuid4().hex, uuid.uuid4().hex
    return github.call(
        "post",
        Uploaded,
        title=f"EasyBuild test report for {github.name}",
        gist_name=name,
        full=render_full(record),
        commit=record.pull_request and record.pull_request.commit,
        comment=render_comment(record, gist).rstrip(),
        comment_if_moved=render_comment(record, gist, moved_to=head).rstrip(),
        gist_mark=gist,
        head_mark=head,
    )


def destination(site: Site, tested: PullRequest | None, pr: int | None, user: str | None = None) -> GitHub:
    """The pull request that a report goes to, and the user who posts it. Nothing is sent yet."""
    number = tested.number if tested and pr is None else pr
    if number is None:
        cause = "it is not known which pull request this is for"
        raise InputError(cause, place="--upload-test-report", fix="Name it with --pr N.")
    if checked("--pr", number, int) < 1:
        raise InputError("it must be the number of a pull request", place="--pr")
    if tested and number != tested.number:
        raise InputError(f"the files are from pull request {tested.number}, not {number}", place="--pr")
    github = find_github(site, number, repository=tested.repository if tested else None, user=user)
    if not github.user:
        fix = "Set github-user in its configuration, or export EASYBUILD_GITHUB_USER."
        raise InputError("EasyBuild has no GitHub user", place="--upload-test-report", fix=fix)
    return github
