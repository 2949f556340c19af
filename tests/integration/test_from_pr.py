"""`test --from-pr`, with the real eb and a GitHub on loopback."""

import os
import pty
import subprocess
from pathlib import Path

import pytest
from support import command, write
from support.github import TOKEN, TREE, USER

from benchenv import CampaignRequest, InputError, dry_run, fetch_pull_request, run_campaign

pytestmark = pytest.mark.usefixtures("mpiexec")

NAME = "benchenv-canary-1.0.eb"
CANARY = f"{TREE}/b/benchenv-canary/{NAME}"
MARK = "open({!r}, 'w').close()\n"


def bundle(name, more=""):
    text = f"easyblock = 'Bundle'\nname = '{name}'\nversion = '1'\nhomepage = '(none)'\ndescription = 'x'\n"
    return {f"{TREE}/{name[0]}/{name}/{name}-1.eb": f"{text}toolchain = SYSTEM\n{more}moduleclass = 'lib'\n"}


@pytest.fixture
def canary(cli):
    """The text of the canary's easyconfig. Its archive is among the site's sources."""
    file = Path(cli("generate", "--suite", "canary", "--toolchain", "host", "--accel", "none").stdout.strip())
    Path("sources").mkdir()
    file.with_suffix(".tar").rename("sources/benchenv-canary-1.0.tar")
    write(Path("benchenv.yaml"), "site: {sources: sources}")
    return file.read_text()


def fetch(number=7):
    return fetch_pull_request(CampaignRequest(from_pr=number))


def contents(fetched):
    files = [path for path in fetched.tree.rglob("*") if path.is_file()]
    return {f"{TREE}/{path.relative_to(fetched.tree)}": path.read_text() for path in files}


@pytest.mark.slow
def test_a_pull_request_is_built_with_what_only_its_branch_has_and_reported(cli, github, canary, monkeypatch):
    header = "example.org::X-Art-Api: h34d3r-value"
    monkeypatch.setenv("EASYBUILD_HTTP_HEADER_FIELDS_URLPAT", header)
    monkeypatch.setenv("EASYBUILD_PARALLEL", "1")
    # The site has an older file of the same name, which cannot be built.
    write(Path("site", NAME), canary.replace("ACCEL=none", "no-such-target"))
    eb_args = "['--http-header-fields-urlpat=example.com::Cookie: c00k13-value']"
    write(Path("benchenv.yaml"), f"site: {{sources: sources, robot_paths: site, eb_args: {eb_args}}}")
    patch = "Add notes.\n--- /dev/null\n+++ b/notes\n@@ -0,0 +1 @@\n+patched\n"
    checksum = subprocess.check_output(["sha256sum"], input=patch, text=True).split()[0]
    text = canary.replace("']\n\nbuildopts", f"', '{checksum}']\npatches = [('notes.patch', 1)]\n\nbuildopts")
    text = text.replace(", 'bin')]", ", 'bin'), 'notes']\n\ndependencies = [('own', '1')]")
    text = text.replace("checksums = [", "checksums = [\n    ").replace("', '" + checksum, "',\n    '" + checksum)
    base = github.commit(bundle("onbranch") | bundle("old"))
    change = {CANARY: text, f"{TREE}/b/benchenv-canary/notes.patch": patch, "README": "x\n"}
    change |= bundle("own", "dependencies = [('onbranch', '1')]\n")
    head = github.push(7, change | dict.fromkeys(bundle("old")))

    result = cli("test", "--from-pr", 7, "--yes", "--upload-test-report").expect(0)
    for words in (f"#7 at commit {head}, applied to develop at {base}", NAME, "notes.patch", "not used: README"):
        assert words in result.stderr
    # git takes this for a file that was renamed.
    assert f"deleted: {TREE}/o/old/old-1.eb" in result.stderr
    pr = result.record["pull_request"]
    assert (pr["repository"], pr["number"], pr["commit"]) == ("easybuilders/easybuild-easyconfigs", 7, head)
    own, benchmark = result.record["builds"]
    assert own["robot"] == [{"easyconfig": "onbranch-1.eb", "module": "onbranch/1", "status": "passed"}]
    assert (benchmark["check"], result.run["status"]) == ("passed", "passed")
    assert Path("eb/software/benchenv-canary/1.0/notes").read_text() == "patched\n"
    assert head in result.stdout and head in cli("report", result.out, "--format", "html").stdout

    (gist,), (comment,) = github.gists, github.comments
    lines, (full,) = comment["body"].splitlines(), [each["content"] for each in gist["files"].values()]
    assert lines[:2] == [f"Test report by @{USER}", "**SUCCESS**"]
    assert lines[2].startswith("Build succeeded for 3 out of 3") and lines[2].endswith("(2 easyconfigs in total)")
    assert lines[-1] == f"See {gist['html_url']} for a full test report."
    assert head in comment["body"] and "has since moved" not in comment["body"]
    for words in (head, "**SUCCESS** _onbranch-1.eb_", f"{NAME} --robot`", "`parallel = 1`", "urlpat = ***`"):
        assert words in full
    published = [full, comment["body"], result.stdout, result.stderr, (result.out / "record.json").read_text()]
    assert not [secret for secret in (TOKEN, "h34d3r", "c00k13") for text in published if secret in text]


@pytest.mark.slow
def test_a_dependency_that_fails_is_counted_and_a_failed_upload_keeps_the_verdict(cli, github, canary):
    github.commit(bundle("good") | bundle("bad", "dependencies = [('good', '1')]\npostinstallcmds = ['false']\n"))
    github.push(7, {CANARY: canary + "dependencies = [('bad', '1')]\n"})
    github.fail("POST /api/repos", "429")
    result = cli("test", "--from-pr", 7, "--yes", "--upload-test-report").expect(1)
    assert [each["status"] for each in result.build["robot"]] == ["passed", "failed"]
    assert "FAILED" in result.stdout and "rate limit" in result.stderr
    cli(*result.stderr.partition("To post them: benchenv ")[2].split()).expect(1)
    (_,), (comment,) = github.gists, github.comments
    assert "**FAILED**\nBuild succeeded for 1 out of 3" in comment["body"] and "SUCCESS" not in comment["body"]


@pytest.mark.slow
def test_nothing_runs_before_the_answer_and_then_what_was_listed(cli, github, canary, tmp_path):
    head = github.push(7, {CANARY: canary + MARK.format(str(tmp_path / "first"))})
    refused = cli("test", "--from-pr", 7).expect(2).stderr
    assert head in refused and NAME in refused and "add --yes" in refused

    def answer(text, meanwhile=lambda: None):
        ours, theirs = pty.openpty()
        argv = command("test", "--from-pr", 7, "--dry-run")
        with subprocess.Popen(argv, stdin=theirs, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            said = b""
            while b"Run them?" not in said:
                more = process.stderr.read1()
                assert more, said
                said += more
            assert not Path("first").exists()
            meanwhile()
            os.write(ours, text)
            scripts = process.communicate()[0]
        os.close(ours)
        os.close(theirs)
        return process.returncode, b"canary_mpi" in scripts, Path("first").exists()

    assert answer(b"\n") == (3, False, False)
    moved = {CANARY: canary + MARK.format(str(tmp_path / "second"))}
    assert answer(b"y\n", lambda: github.push(7, moved)) == (0, True, True)
    assert not Path("second").exists()
    assert [path.name for path in Path("benchenv-results").iterdir()] == ["pull-requests"]


@pytest.mark.slow
def test_a_stopped_campaign_is_resumed_without_fetching_and_posted_when_it_ends(cli, github, canary):
    class StopAtTheRun:
        def started(self, label, done, total):
            if label.startswith("run"):
                raise KeyboardInterrupt

        def finished(self, entry):
            pass

    head = github.push(7, {CANARY: canary})
    record = run_campaign(CampaignRequest(from_pr=7, yes=True, upload_test_report=True), progress=StopAtTheRun())
    assert (record.finished, record.pull_request.commit, github.gists) == (None, head, [])
    assert "not finished" in cli("report", "benchenv-results", "--upload-test-report").expect(2).stderr
    moved = github.push(7, {CANARY: "broken ("})
    github.requests.clear()

    assert "from pull request 7" in cli("test", "--resume", "--from-pr", 8).expect(2).stderr
    file = Path(record.builds[0].recipe)
    file.write_text(canary + "# edited\n")
    assert "no longer the files" in cli("test", "--resume").expect(2).stderr
    file.write_text(canary)

    github.fail("POST /api/repos", "drop")
    result = cli("test", "--resume").expect(3)
    assert "PASSED" in result.stdout and "connection to GitHub failed" in result.stderr
    assert (
        cli("test", "--resume", "--from-pr", 7, "--upload-test-report").expect(0).record["pull_request"]["commit"]
        == head
    )
    assert not [request for request in github.requests if "diff" in request or "/api/" not in request]
    (_,), (comment,) = github.gists, github.comments
    assert f"at commit {head}" in comment["body"] and f"has since moved to {moved}" in comment["body"]


def test_the_tree_holds_what_the_robot_path_lacks_and_edits_are_kept(github, monkeypatch):
    installed = {f"{TREE}/g/gompi/gompi-2025b.eb": "changed on the branch\n"}
    beside = {f"{TREE}/a/a/old.patch": "x\n"}
    github.repository = "site/recipes"
    monkeypatch.setenv("EASYBUILD_PR_TARGET_ACCOUNT", "site")
    monkeypatch.setenv("EASYBUILD_PR_TARGET_REPO", "recipes")
    monkeypatch.delenv("EASYBUILD_GITHUB_USER")
    # Inside a checkout `git apply` skips the files, unless it is kept from finding the checkout.
    subprocess.run(["git", "init", "--quiet"], check=True)
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    github.commit(installed | beside | bundle("new"))
    own = bundle("a") | {f"{TREE}/g/gompi/gompi-2025a.eb": "changed by the pull request\n"}
    github.push(7, own | {f"{TREE}/__archive__/x/x/x-1.eb": "archived\n"})
    first = fetch()
    assert contents(first) == own | beside | bundle("new")
    assert (first.pull_request.repository, len(first.easyconfigs)) == ("site/recipes", 2)

    first.easyconfigs[0].write_text("my own fix")
    with pytest.raises(InputError, match="no longer the files"):
        dry_run(CampaignRequest(from_pr=7), fetched=first)
    assert contents(fetch()) == own | beside | bundle("new")
    assert first.easyconfigs[0].read_text() == "my own fix"


@pytest.mark.parametrize("state", ["merged", "closed", "open"])
def test_one_that_is_merged_closed_or_in_conflict(github, state):
    head = github.push(7, {CANARY: "of the pull request\n"})
    if state != "open":
        github.close(7, merge=state == "merged")
    base = github.commit({CANARY: "of the branch\n"})
    fetched = fetch()
    pr = fetched.pull_request
    assert (pr.state, pr.commit, pr.target_commit) == (state, head, base if state == "merged" else None)
    assert contents(fetched) == {CANARY: "of the branch\n" if state == "merged" else "of the pull request\n"}


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("absent", "#7: cannot read the pull request: it does not exist"),
        ("deletes", f"no easyconfig, only {TREE}/TEMPLATE.eb (deleted)"),
        ("link", "is a link"),
        ("moves", "it changed while it was being fetched"),
        ("gone", f"it was merged, and its branch no longer has {NAME}"),
        ("limit", "cannot download its files: GitHub's rate limit"),
        ("cut", "cannot download its files: the connection to GitHub failed"),
    ],
)
def test_one_that_cannot_be_tested(cli, github, trouble, words):
    files = {"deletes": {f"{TREE}/TEMPLATE.eb": None}, "link": {CANARY: write(Path("mine").absolute(), "private")}}
    if trouble != "absent":
        github.push(7, files.get(trouble, {CANARY: "text\n"}))
    if trouble == "moves":
        github.on_request = lambda request: "diff" in request and github.push(7, {CANARY: "other text\n"})
    if trouble == "gone":
        github.close(7, merge=True)
        github.commit({CANARY: None})
    if trouble == "limit":
        github.fail("as a diff", "403")
    if trouble == "cut":
        github.close(7)
        github.fail("/raw/", "cut")
    assert words in cli("test", "--from-pr", 7, "--yes").expect(2).stderr
    assert not Path("benchenv-results").exists()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("test --from-pr 7 --yes --offline", "--offline: it cannot go with --from-pr"),
        ("test --upload-test-report --pr 7 --offline", "--offline: it cannot go with --upload-test-report"),
        ("report . --upload-test-report --offline", "--offline cannot go with"),
        ("test --from-pr 7 x.eb", "cannot go with easyconfig files"),
        ("test --from-pr 0", "--from-pr"),
        ("test --pr 7", "goes only with --upload-test-report"),
        ("report . --pr 7", "needs --upload-test-report"),
        ("test --upload-test-report", "Name it with --pr N"),
    ],
)
def test_options_that_do_not_go_together(cli, github, args, words):
    assert words in cli(*args.split()).expect(2).stderr
    assert github.requests == []


def test_python_needs_consent_too(github):
    with pytest.raises(InputError, match="nobody agreed"):
        run_campaign(CampaignRequest(from_pr=7))
    assert github.requests == []
