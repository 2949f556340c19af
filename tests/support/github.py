"""The few calls of GitHub that EasyBuild makes, served on loopback. The `github` fixture points eb at it.

The diffs and archives are made by git. The JSON has the fields that EasyBuild reads, and the rate limits are as
GitHub's "Troubleshooting the REST API" describes them. None of it is a capture of the real service.
"""

import http.server
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from support import write

USER, TOKEN = "reviewer", "ghp_" + "t0k3n" * 7 + "x"
TREE = "easybuild/easyconfigs"

#: What `fail` can make of a request. Besides these: `drop`, `hang`, `cut`, and `lost` (it is done, but not answered).
REFUSALS = {
    "401": (401, "Bad credentials", {}),
    "403": (403, "API rate limit exceeded", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1800000000"}),
    "429": (429, "You have exceeded a secondary rate limit.", {"Retry-After": "60"}),
    "404": (404, "Not Found", {}),
    "502": (502, "Server Error", {}),
}

_HOOKS = """\
import os
import socket

from easybuild.tools import github

github.GITHUB_URL, github.GITHUB_API_URL, github.GITHUB_RAW = ({url!r} + end for end in ("/web", "/api", "/raw"))
if github.HAVE_KEYRING:
    import keyring.backend

    class Keyring(keyring.backend.KeyringBackend):
        priority, set_password = 1, None

        def get_password(self, service, user):
            return os.environ.get("TEST_GITHUB_TOKEN") if (service, user) == ("github_token", {user!r}) else None

    keyring.set_keyring(Keyring())


def only_loopback(host, *args, look_up=socket.getaddrinfo, **kwargs):
    if host != "127.0.0.1":
        raise socket.gaierror("the tests reach only loopback")
    return look_up(host, *args, **kwargs)


socket.getaddrinfo = only_loopback
"""


class GitHub:
    """One repository, with the branch `develop`. `gists`, `comments` and `requests` hold what it was sent."""

    def __init__(self, folder):
        self.folder, self.url, self.repository = folder, None, "easybuilders/easybuild-easyconfigs"
        self.pulls, self.gists, self.comments, self.requests = {}, [], [], []
        #: Called with each request's text, such as "POST /api/gists", before it is answered.
        self.on_request = lambda request: None
        self.closing, self._faults = threading.Event(), []
        folder.mkdir(parents=True)
        self._git("init", "--initial-branch=develop")
        self.commit(
            {"setup.py": "VERSION = '5.4.1'\n", f"{TREE}/TEMPLATE.eb": "# A template\n", f"{TREE}/README": "A tree\n"}
        )

    def commit(self, files, branch="develop"):
        """Commit files, by their path in the repository. Text is written, a Path is linked to, and None deletes."""
        if self.pulls or branch != "develop":
            self._git("checkout", branch)
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if content is not None:
                path.symlink_to(content) if isinstance(content, Path) else path.write_text(content)
        self._git("add", "--all")
        self._git("commit", "--message=change")
        return self._sha(branch)

    def push(self, number, files):
        """Open a pull request or add a commit to it, and return its head."""
        if number not in self.pulls:
            self._git("branch", f"pr{number}", "develop")
            self.pulls[number] = {"state": "open", "merged": False, "base": self._sha("develop")}
        return self.commit(files, f"pr{number}")

    def close(self, number, *, merge=False):
        if merge:
            self._git("checkout", "develop")
            self._git("merge", "--no-ff", f"pr{number}")
        self.pulls[number] |= {"state": "closed", "merged": merge}

    def fail(self, part, how, times=1):
        """Make the next requests whose text holds `part` go wrong."""
        self._faults += [(part, how)] * times

    def fault_for(self, request):
        fault = next((each for each in self._faults if each[0] in request), None)
        if fault:
            self._faults.remove(fault)
        return fault and fault[1]

    def answer(self, method, path, query, body, wants_diff, signed_in):
        """The status and the body of the answer, or the name of a refusal."""
        site, *words = path.strip("/").split("/")
        if (site, words) == ("api", ["gists"]):
            if not signed_in:
                return "401"
            if method == "GET":
                return 200, _page(
                    [each | {"files": {name: {} for name in each["files"]}} for each in self.gists[::-1]], query
                )
            self.gists.append(body | {"html_url": f"{self.url}/gist/{USER}/{len(self.gists) + 1:032x}"})
            return 201, self.gists[-1]
        words = words[1:] if site == "api" else words
        if "/".join(words[:2]) != self.repository:
            return "404"
        match site, words[2:]:
            case "api", ["branches"]:
                return 200, [{"name": "develop", "commit": {"sha": self._sha("develop")}}]
            case "api", ["pulls", number] if pull := self.pulls.get(int(number)):
                if wants_diff:
                    return 200, self._git("diff", pull["base"], f"pr{number}")
                diff_url = f"{self.url}/web/{self.repository}/pull/{number}.diff"
                return 200, pull | {
                    "head": {"sha": self._sha(f"pr{number}")},
                    "base": {"ref": "develop"},
                    "diff_url": diff_url,
                }
            case "api", ["issues", number, "comments"] if int(number) in self.pulls:
                if method == "GET":
                    return 200, _page([each for each in self.comments if each["number"] == int(number)], query)
                if not signed_in:
                    return "401"
                self.comments.append({"number": int(number), "user": {"login": USER}, "body": body["body"]})
                return 201, self.comments[-1]
            case "web", ["archive", "develop.tar.gz"]:
                return 200, self._git("archive", "--format=tar.gz", f"--prefix={words[1]}-develop/", "develop")
            case "raw", [commit, *parts]:
                return 200, self._git("show", f"{commit}:{'/'.join(parts)}")
        return "404"

    def _sha(self, name):
        return self._git("rev-parse", name).decode().strip()

    def _git(self, *args):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        argv = ["git", "-c", "user.name=x", "-c", "user.email=x@example.org", *args]
        return subprocess.run(argv, cwd=self.folder, env=env, check=True, capture_output=True).stdout


def _page(items, query):
    size, number = (int(query.get(name, [default])[0]) for name, default in (("per_page", 30), ("page", 1)))
    return items[(number - 1) * size : number * size]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        github, address = self.server.github, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        wants_diff = "diff" in self.headers.get("Accept", "")
        github.requests.append(request := f"{self.command} {address.path}" + " as a diff" * wants_diff)
        github.on_request(request)
        given, fault = self.headers.get("Authorization"), github.fault_for(request)
        if fault == "hang":
            github.closing.wait()
        if fault in ("hang", "drop"):
            return
        answer = "401" if given not in (None, f"Token {TOKEN}") else fault
        if answer not in REFUSALS:
            answer = github.answer(self.command, address.path, parse_qs(address.query), body, wants_diff, bool(given))
        if fault == "lost":
            return
        status, content, headers = REFUSALS[answer] if isinstance(answer, str) else (*answer, {})
        content = {"message": content} if isinstance(content, str) else content
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@contextmanager
def serving_github(folder, monkeypatch):
    """Start the server, and give eb a user, a token and site hooks that let it reach nothing but loopback."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.github = github = GitHub(folder / "repository")
        github.url = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("EASYBUILD_HOOKS", str(write(folder / "hooks.py", _HOOKS.format(url=github.url, user=USER))))
        monkeypatch.setenv("EASYBUILD_GITHUB_USER", USER)
        monkeypatch.setenv("TEST_GITHUB_TOKEN", TOKEN)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield github
        finally:
            github.closing.set()
            server.shutdown()
