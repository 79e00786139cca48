"""Small HTTP servers on loopback, each in a thread of its own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Slack(Server):
    """An incoming webhook, which keeps what it accepts."""

    def __init__(self):
        super().__init__(Webhook)
        self.posts = []
        self.down = False
        self.throttle_once = False

    def take(self):
        posts, self.posts = self.posts, []
        return posts


class Webhook(Handler):
    def do_POST(self):
        post = json.loads(self.body())
        if self.server.down:
            self.reply(503)
        elif self.server.throttle_once:
            self.server.throttle_once = False
            self.reply(429, headers={"Retry-After": 1})
        else:
            self.server.posts.append(post)
            self.reply(200, b"ok")
