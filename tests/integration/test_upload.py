"""`--upload-test-report`, with the real eb and a GitHub on loopback."""

from pathlib import Path

import pytest
from support import write
from support.github import TOKEN, USER
from support.records import build, record, run

from benchenv import InputError, upload_test_report
from benchenv.record.model import PullRequest
from benchenv.record.store import save_record

REPEAT = ("report", "results", "--upload-test-report", "--pr", 7)


@pytest.fixture(autouse=True)
def _pull_request_and_results(github):
    github.push(7, {"README": "x\n"})
    save_record(record([build()], [run()]), Path("results"))


@pytest.mark.parametrize(
    ("request_text", "fault", "words"),
    [
        ("POST /api/gists", "401", f"cannot make the gist: GitHub refused the token of {USER} (401 Bad credentials)"),
        (
            "POST /api/repos",
            "403",
            "rate limit was reached (403 API rate limit exceeded)\nTry again after 08:00:00 UTC",
        ),
        ("GET /api/gists", "429", "Try again in 60 s"),
        ("GET /api/repos", "drop", "the connection to GitHub failed"),
        ("POST /api/repos", "hang", "GitHub did not answer in time"),
    ],
)
def test_each_failure_has_its_message(cli, github, monkeypatch, request_text, fault, words):
    monkeypatch.setenv("EASYBUILD_DOWNLOAD_TIMEOUT", "2")
    github.fail(request_text, fault)
    said = cli(*REPEAT).expect(3).stderr
    assert words in said and "PASSED" in said and "Repeat this command" in said
    assert TOKEN not in said and "Traceback" not in said
    assert github.comments == []


@pytest.mark.slow
def test_repeats_leave_one_gist_and_one_comment_even_if_answers_are_lost(cli, github, monkeypatch):
    # In this mode eb only pretends to post.
    monkeypatch.setenv("EASYBUILD_EXTENDED_DRY_RUN", "1")
    github.comments += [{"number": 7, "user": None, "body": "earlier"}] * 100
    github.fail("POST /api/gists", "lost")
    github.fail("POST /api/repos", "lost")
    results = [cli(*REPEAT) for _ in range(3)]
    assert [each.code for each in results] == [3, 3, 0] and "posted already" in results[-1].stderr
    (gist,), (comment,) = github.gists, github.comments[100:]
    assert comment["body"].endswith(f"See {gist['html_url']} for a full test report.")
    assert "not known to be a commit of this pull request" in comment["body"]

    other = upload_test_report(record([build()], [run("failed", "why")]), pr=7)
    assert (other.repeated, other.gist_url, other.comment) == (
        False,
        github.gists[1]["html_url"],
        github.comments[-1]["body"],
    )


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("EASYBUILD_GITHUB_USER", None, "EasyBuild has no GitHub user"),
        ("TEST_GITHUB_TOKEN", None, f"finds no GitHub token for {USER}"),
        ("TEST_GITHUB_TOKEN", "expired", "GitHub refused the token"),
        ("TEST_GITHUB_TOKEN", f"{TOKEN}\n", "Invalid header value"),
    ],
    ids=["no user", "no token", "wrong token", "broken token"],
)
def test_a_missing_user_or_token_is_found_before_the_builds(cli, github, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value) if value else monkeypatch.delenv(variable)
    # From the keyring a token comes by no variable, so nothing else would hide it.
    hooks = Path("github/hooks.py")
    if value:
        write(hooks, hooks.read_text().replace('os.environ.get("TEST_GITHUB_TOKEN")', repr(value)))
        monkeypatch.delenv(variable)
    said = cli("test", "--suite", "canary", "--toolchain", "host", "--upload-test-report", "--pr", 7).expect(2).stderr
    assert words in said and TOKEN not in said
    assert not Path("benchenv-results").exists()


def test_a_report_goes_only_to_the_pull_request_that_was_tested(github):
    tested = PullRequest(github.repository, 8, "a" * 40, "open", "develop", None, ("x/x/x.eb",))
    with pytest.raises(InputError, match="from pull request 8, not 7"):
        upload_test_report(record([build()], [run()], pull_request=tested), pr=7)
    assert github.requests == []
