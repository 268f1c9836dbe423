"""A server on loopback that answers chat completions from their schema alone, as one that enforces it would."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def fitting(schema, root=None):
    """The first value of each choice, and one item in each list."""
    root = root or schema
    if "$ref" in schema:
        return fitting(root["$defs"][schema["$ref"].split("/")[-1]], root)
    if schema["type"] == "object":
        assert schema["additionalProperties"] is False and schema["required"] == list(schema["properties"])  # OpenAI's
        return {key: fitting(value, root) for key, value in schema["properties"].items()}
    return [fitting(schema["items"], root)] if schema["type"] == "array" else schema["enum"][0]


def answer_to(request):
    return fitting(request.body["response_format"]["json_schema"]["schema"])


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content if isinstance(content, str | None) else json.dumps(content)}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}, {}


def error(status, message="", **headers):
    return status, {"error": {"message": message}}, {name.replace("_", "-"): x for name, x in headers.items()}


@contextmanager
def serving():
    """Set `reply` to a function of the request. Where it gives None, the answer fits the schema."""
    state = SimpleNamespace(requests=[], reply=lambda request: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            chat = body["messages"][-1]["content"]
            request = SimpleNamespace(path=self.path, headers=self.headers, body=body, chat=chat, at=time.monotonic())
            state.requests.append(request)
            status, reply, headers = state.reply(request) or completion(answer_to(request))
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()
