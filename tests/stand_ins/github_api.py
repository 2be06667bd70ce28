"""The issue and comment endpoints of GitHub's REST API, on loopback."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPOSITORY = "acme/fastlib"
JOB_TOKEN, READ_ONLY_TOKEN, PERSONAL_TOKEN = "ghs_job0secret", "ghs_fork0secret", "ghp_own0secret"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
_USERS = {JOB_TOKEN: BOT, READ_ONLY_TOKEN: BOT, PERSONAL_TOKEN: {"login": "owner", "type": "User"}}
_FORBIDDEN = 403, {"message": "Resource not accessible by integration"}
_NOT_FOUND = 404, {"message": "Not Found"}


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.next_pages_at = f"http://127.0.0.1:{self.server_port}"
        self.heads = {7: "a" * 40}  # of the pull requests, by number
        self.comments = []
        self.issues = []
        self.dispatches = []  # (workflow, branch)
        self.requests = []
        self.interruptions = []  # (method, status, body, headers, whether it is carried out)

    def variables(self, token=JOB_TOKEN):
        return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_TOKEN": token}

    def add(self, body, user, number=7):
        own = len(self.comments) + 1000
        page = f"https://github.invalid/{REPOSITORY}/pull/{number}#issuecomment-{own}"
        self.comments.append(
            {"id": own, "body": body, "user": user, "html_url": page, "pull": number}
        )
        return self.comments[-1]

    def answer(self, method, url, token, body):
        user, path = _USERS.get(token), url.path.removeprefix(f"/repos/{REPOSITORY}")
        if user is None:
            return 401, {"message": f"Bad credentials: {token}"}
        if method != "GET" and token == READ_ONLY_TOKEN:
            return _FORBIDDEN
        if found := re.fullmatch(r"/actions/workflows/(.+)/dispatches", path):
            self.dispatches.append((found[1], body["ref"]))
            return 200, {}
        if method != "GET" and len(body.get("body", "")) > 65_536:
            cause = {"message": "Body is too long (maximum is 65536 characters)"}
            return 422, {"message": "Validation Failed", "errors": [cause]}
        if url.path == "/user":
            return _FORBIDDEN if user is BOT else (200, user)
        if found := re.fullmatch(r"/issues(?:/(\d+))?", path):
            return self._issues(method, url, user, found[1], body)
        if method == "PATCH":
            own = [c for c in self.comments if path == f"/issues/comments/{c['id']}"]
            return (200, own[0].update(body) or own[0]) if own else _NOT_FOUND
        found = re.fullmatch(r"/pulls/(\d+)|/issues/(\d+)/comments", path)
        number = found and int(found[1] or found[2])
        if number not in self.heads:
            return _NOT_FOUND
        if found[1]:
            return 200, {"number": number, "head": {"sha": self.heads[number]}}
        if method == "POST":
            return 201, self.add(body["body"], user, number)
        return self._page(url, [c for c in self.comments if c["pull"] == number])

    def add_issue(self, user, title, body, labels=()):
        number = len(self.issues) + 100
        self.issues.append({
            "number": number, "title": title, "body": body, "user": user, "state": "open",
            "state_reason": None, "labels": [{"name": name} for name in labels],
            "html_url": f"https://github.invalid/{REPOSITORY}/issues/{number}",
        })  # fmt: skip
        return self.issues[-1]

    def _issues(self, method, url, user, number, body):
        if method == "POST":
            if len(body["title"]) > 256:
                return 422, {"message": "Validation Failed"}
            return 201, self.add_issue(user, **body)
        if method == "PATCH":
            own = [each for each in self.issues if str(each["number"]) == number]
            return (200, own[0].update(body) or own[0]) if own else _NOT_FOUND
        query = dict(parse_qsl(url.query))
        chosen = [
            each
            for each in reversed(self.issues)
            if query.get("state", "open") in ("all", each["state"])
            if query.get("creator") in (None, each["user"]["login"])
            if "labels" not in query or {"name": query["labels"]} in each["labels"]
        ]
        return self._page(url, chosen)

    def _page(self, url, items):
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = urlencode(query | {"per_page": size, "page": page + 1})
        link = f'<{self.next_pages_at}{url.path}?{following}>; rel="next"'
        more = {"Link": link} if page * size < len(items) else {}
        return 200, items[(page - 1) * size : page * size], more


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, content = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = (self.command, urlsplit(self.path), token, json.loads(content or "null"))
        api.requests.append((self.command, self.path))
        if api.interruptions and api.interruptions[0][0] == self.command:
            _, *answer, carried_out = api.interruptions.pop(0)
            if carried_out:
                api.answer(*request)
        else:
            answer = api.answer(*request)
        status, document, headers = (*answer, {})[:3]
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Api() as api:
        threading.Thread(target=api.serve_forever, args=[0.01], daemon=True).start()
        yield api
        api.shutdown()
