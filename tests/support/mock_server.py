"""An OpenAI-compatible server on loopback that says what a test tells it to.

Its script has one answer for each POST, and the last is repeated. An answer is the text of a
reply, or a function of the `Exchange`, such as those that `says` and `fails` make.
"""

import json
import select
import socket
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 20  # seconds, after which a test that waits has failed


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *script, pages=None):
        """`pages` maps the paths that take a GET to their JSON, or to a function."""
        super().__init__(("127.0.0.1", 0), Exchange)
        self.script = script
        self.pages = pages or {}
        self.seen = []  # every exchange
        self.posts = []
        self.errors = []  # of the script, which runs in other threads than the test
        self.lock = threading.Lock()
        self.hung_up = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]

    def handle_error(self, request, address):
        self.errors.append(sys.exception())

    @property
    def bodies(self):
        return [exchange.body for exchange in self.posts]


class Exchange(BaseHTTPRequestHandler):
    def handle(self):
        # A client that gives up may leave at any point, and a traceback would be in its stderr.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.server.seen.append(self)
        page = self.server.pages.get(self.path, fails(404, "Not found"))
        page(self) if callable(page) else self.send(200, page)

    def do_POST(self):
        server = self.server
        length = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionError
        self.body = json.loads(data)
        with server.lock:
            answer = server.script[min(len(server.posts), len(server.script) - 1)]
            server.posts.append(self)
            server.seen.append(self)
        (says(answer) if isinstance(answer, str) else answer)(self)

    def send(self, status, content, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(
                f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            )

    def wait_for_hang_up(self):
        if select.select([self.connection], [], [], PATIENCE)[0]:
            with suppress(ConnectionError):
                assert not self.connection.recv(1, socket.MSG_PEEK)
            self.server.hung_up.set()

    def log_message(self, *arguments):
        pass


def deltas(text, size=3):
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    return [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]


def says(text, finish="stop", *, refusal=None, logprobs=None):
    def answer(exchange):
        spent = exchange.body.get("max_tokens") if finish == "length" else None
        usage = {"prompt_tokens": 20, "completion_tokens": spent or 7}
        if exchange.body.get("stream"):
            last = {"choices": [{"delta": {"refusal": refusal}, "finish_reason": finish}]}
            exchange.stream([*deltas(text or ""), last, {"choices": [], "usage": usage}, "[DONE]"])
            return
        choice = {"message": {"content": text, "refusal": refusal}}
        if "prompt" in exchange.body:
            choice = {"text": text}
        choice |= {"finish_reason": finish, "logprobs": logprobs and {"content": logprobs}}
        exchange.send(200, {"choices": [choice], "usage": usage})

    return answer


def fails(status, message="Something went wrong", headers=None, **details):
    return lambda exchange: exchange.send(
        status, {"error": {"message": message, **details}}, headers
    )


def models(*names, **card):
    return {"/v1/models": {"data": [{"id": name, **card} for name in names]}}
