"""A stand-in for the Hub on loopback: enough of it for the real client to push to and load from."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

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

    def entries(self, repo):
        files = self.server.repos[repo]
        folders = dict.fromkeys((name.rpartition("/")[0] for name in files if "/" in name), b"")
        return [
            {"type": kind, "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for kind, contents in (("directory", folders), ("file", files))
            for name, data in contents.items()
        ]

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), unquote(urlparse(self.path).path)
        if self.headers["Authorization"] not in (None, "Bearer stand-in"):
            return self.answer({"error": "Invalid credentials"}, 401)
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked.get('organization') or 'me'}/{asked['name']}"
            if repo.startswith("forbidden/"):
                return self.answer({"error": "not yours"}, 403)
            url = f"{self.server.url}/{'datasets/' * (asked.get('type') == 'dataset')}{repo}"
            if repo in self.server.repos:
                return self.answer({"error": "it exists", "url": url}, 409)
            self.server.repos[repo] = {}
            if asked.get("private") or asked.get("visibility") == "private":
                self.server.private.add(repo)
            return self.answer({"url": url})
        if path.endswith("/info/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            uploads = [{**o, "actions": {"upload": {"href": f"{self.server.url}/{o['oid']}"}}} for o in objects]
            return self.answer({"transfer": "basic", "objects": uploads})
        repo, action, _ = API.fullmatch(path).groups()
        if repo.startswith("readonly/"):
            return self.answer({"error": "not yours"}, 403)
        if action in ("branch", "commit"):
            self.server.changes.append((repo, action, path.partition(f"/{action}/")[2]))
        if action == "branch":
            return self.answer({})
        if action == "preupload":
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith((".parquet", ".safetensors")) else "regular" for name in names}
            return self.answer({"files": [{"path": n, "uploadMode": modes[n], "shouldIgnore": False} for n in names]})
        if action == "paths-info":
            return self.answer([e for e in self.entries(repo) if e["path"] in parse_qs(body.decode())["paths"]])
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                self.server.repos[repo][line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        commit = self.commit_of(repo)
        self.server.history.append((repo, dict(self.server.repos[repo])))
        return self.answer({"commitUrl": f"{self.server.url}/{repo}/commit/{commit}", "commitOid": commit})

    def do_PUT(self):
        self.server.large_files[self.path[1:]] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({})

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
            entries = [e for e in self.entries(match[1]) if not match[3] or e["path"].startswith(f"{match[3]}/")]
            if "recursive=true" not in self.path.lower():
                entries = [entry for entry in entries if entry["path"].rpartition("/")[0] == (match[3] or "")]
            return (
                self.answer(entries) if entries or not match[3] else self.answer({}, 404, X_Error_Code="EntryNotFound")
            )
        about = {"id": match[1], "sha": commit, "tags": [], "private": match[1] in self.server.private}
        return self.answer({**about, "siblings": [{"rfilename": name} for name in files]})

    do_HEAD = do_GET


@contextmanager
def serving():
    """Yields the server. `repos` maps each id to its files, `changes` lists the new branches and the commits with
    their revisions, `history` a repository's files after each commit, and `environment` points a client at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repos, server.large_files, server.url = {}, {}, f"http://127.0.0.1:{server.server_port}"
        server.changes, server.history, server.private = [], [], set()
        server.environment = {"HF_ENDPOINT": server.url, "HF_TOKEN": "stand-in", "HF_HUB_OFFLINE": "0"}
        server.environment |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
        server.environment["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"  # `datasets` would report each load to another host
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
