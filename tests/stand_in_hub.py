"""A stand-in for the Hub on loopback: enough of it for the real client to push to and load from."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

API = re.compile(r"/api/(?:models|datasets)/([^/]+/[^/]+)(?:/([\w-]+))?(?:/[^/]+)?(?:/(.+))?")
FILE = re.compile(r"(?:/datasets)?/([^/]+/[^/]+)/resolve/[^/]+/(.+)")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def commit_of(self, repo):
        return hashlib.sha1(b"".join(self.server.repos[repo].values())).hexdigest()

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), unquote(urlparse(self.path).path)
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked.get('organization') or 'me'}/{asked['name']}"
            if repo.startswith("forbidden/"):
                return self.answer({"error": "not yours"}, 403)
            self.server.repos.setdefault(repo, {})
            return self.answer({"url": f"{self.server.url}/{'datasets/' * (asked.get('type') == 'dataset')}{repo}"})
        repo, action, _ = API.fullmatch(path).groups()
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.answer(
                {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        if action == "paths-info":
            return self.answer([])
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        commit = self.commit_of(repo)
        return self.answer({"commitUrl": f"{self.server.url}/{repo}/commit/{commit}", "commitOid": commit})

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        match = API.fullmatch(path) or FILE.fullmatch(path)
        if not match or match[1] not in self.server.repos:
            return self.answer({}, 404, X_Error_Code="RepoNotFound")
        files, commit = self.server.repos[match[1]], self.commit_of(match[1])
        if match.re is FILE:
            if match[2] not in files:
                return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
            return self.answer(files[match[2]], X_Repo_Commit=commit, ETag=hashlib.sha1(files[match[2]]).hexdigest())
        if match[2] == "tree":
            inside = {name: data for name, data in files.items() if name.startswith(f"{match[3]}/" if match[3] else "")}
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in inside.items()
            ]
            if not match[3]:
                folders = {name.partition("/")[0] for name in files if "/" in name}
                entries += [{"type": "directory", "path": name, "size": 0, "oid": commit} for name in folders]
            return self.answer(entries)
        return self.answer({"id": match[1], "sha": commit, "tags": [], "siblings": [{"rfilename": n} for n in files]})

    do_HEAD = do_GET


@contextmanager
def serving():
    """Yields the server. `repos` maps each id to its files, and `environment` points a process's client at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repos, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        server.environment = {"HF_ENDPOINT": server.url, "HF_TOKEN": "stand-in", "HF_HUB_OFFLINE": "0"}
        server.environment |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
