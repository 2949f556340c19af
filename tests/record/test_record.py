import pytest
from support import write
from support.records import build, record, run

from benchenv import InputError, load_record, verdict
from benchenv.record.model import Excluded
from benchenv.record.privacy import Redactor, publishable, publishable_settings
from benchenv.record.store import cleaned, save_record


@pytest.mark.parametrize(
    ("entries", "strict", "lenient"),
    [
        ({"builds": [build()], "runs": [run()]}, 0, 0),
        ({"runs": [run(), run("skipped")]}, 3, 0),
        ({"builds": [build("skipped")], "runs": [run()]}, 3, 0),
        ({"runs": [run()], "excluded": (Excluded("x", "why"),)}, 0, 0),
        ({"runs": [run()], "excluded": (Excluded("x", "why", unmet=True),)}, 3, 0),
        ({"runs": [run(), run("failed"), run("skipped")]}, 1, 1),
        ({"builds": [build("failed")], "runs": [run()]}, 1, 1),
        ({}, 3, 3),
        ({"builds": [build()]}, 3, 3),
        ({"builds": [build()], "runs": [run("skipped")]}, 3, 3),
        ({"builds": [build()], "command": "build"}, 0, 0),
        ({"builds": [build("skipped")], "command": "build"}, 3, 3),
        ({"runs": [run()], "finished": None}, 3, 3),
    ],
)
def test_exit_code_without_and_with_allow_skips(entries, strict, lenient):
    assert [verdict(record(**entries, allow_skips=allow)).exit_code for allow in (False, True)] == [strict, lenient]


def test_a_record_comes_back_whole(tmp_path):
    original = record([build()], [run("failed", "why")])
    save_record(original, tmp_path)
    assert load_record(tmp_path) == original


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"schema": 2}', "Upgrade"), ('{"schema": 1}', "not a benchenv record"), ("{", "not a benchenv")],
)
def test_other_files_get_a_message(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load_record(write(tmp_path / "record.json", text))


def test_only_listed_variables_are_published():
    env = dict.fromkeys(["NCCL_ALGO", "UCX_IB_PKEY", "NCCL_AUTH_TOKEN", "DB_PASS", "https_proxy", "HOME"], "x")
    assert list(publishable(env)) == ["NCCL_ALGO", "UCX_IB_PKEY"]


def test_secrets_are_hidden_in_quoted_text():
    redact = Redactor({"DB_PASS": "hunter22", "https_proxy": "http://me:s3cr3t!@proxy:3128", "PWD": "/home/me"})
    text = "hunter22 s3cr3t! https://you:pw@host/a --github-token=abc in /home/me"
    assert redact(text) == "*** *** https://***@host/a --github-token=*** in /home/me"


def test_secrets_among_the_launchers_options_are_hidden():
    redact = Redactor({}, ["-genv", "LICENSE_TOKEN", "s3cr3tvalue", "--map-by", "socket"])
    assert redact("s3cr3tvalue socket") == "*** socket"


def test_a_secret_cannot_change_a_status():
    entry = cleaned(run("failed", "it failed"), Redactor({"TOKEN": "failed"}))
    assert (entry.status, entry.reason, entry.findings[0].evidence) == ("failed", "it ***", "it ***")


@pytest.mark.parametrize("text", ["GH_TOKEN='hunter two'", "x --password hunter2", "Authorization: Bearer hunter2"])
def test_secrets_of_another_environment_are_hidden_by_their_names(text):
    assert Redactor({})(text).endswith("***")


def test_secrets_among_ebs_options_are_hidden():
    words = ["--http-header-fields-urlpat", "a.org::X-Api: first-one", "--http-header=a.org::Cookie: two\nX: three"]
    words += ["--try-amend=key=four", "--source-url=https://a.org/x?p=1&sig=five", "--parallel=4"]
    assert list(map(Redactor({}, words), words))[1:] == [
        *("***", "--http-header=***", "--try-amend=***", "--source-url=https://a.org/x?p=1&sig=***", "--parallel=4")
    ]
    settings = {"http-header-fields-urlpat": "a.org::X-Api: secret", "search-path-cpp-headers": "flags"}
    assert publishable_settings(settings) == settings | {"http-header-fields-urlpat": "***"}
