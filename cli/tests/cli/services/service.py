"""A web service on loopback that notes each request in the file of its first argument, and prints its origin.

With a certificate and its key as further arguments it speaks TLS. It ends by itself after a few minutes.
"""

import base64
import html
import json
import ssl
import sys
import threading
import time
from collections import Counter
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

LIFETIME_SECONDS = 240
PAGE_SIZE = 3

lock = threading.Lock()
times_asked: Counter[str] = Counter()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self) -> None:
        url = urlsplit(self.path)
        self.segments = [unquote(segment) for segment in url.path.split("/")[1:]]
        pairs = parse_qsl(url.query, keep_blank_values=True)
        self.query = dict(pairs)
        request = {
            "method": self.command,
            "segments": self.segments,
            "query": pairs,
            "headers": {name.lower(): value.encode("latin-1").decode() for name, value in self.headers.items()},
            "body": self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(),
            "port": self.client_address[1],
        }
        with lock, open(sys.argv[1], "a") as log:
            print(json.dumps({"time": time.monotonic_ns(), **request}), file=log)
            times_asked[self.path] += 1
            self.is_first = times_asked[self.path] == 1
            self.is_first_of_all = len(times_asked) == 1 and self.is_first
        getattr(self, "serve_" + self.segments[0])()

    do_GET = do_POST = do_PUT = handle_any

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def reply(self, body: object, status: int = 200, **headers: str) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def serve_ok(self) -> None:
        self.reply(self.segments[1:])

    def serve_status(self) -> None:
        self.reply(b"No space left on device" if self.segments[1] == "500" else b"", int(self.segments[1]))

    def serve_odd(self) -> None:
        how = self.segments[1]
        if how == "slow" or (how == "slow-once" and self.is_first):
            self.rfile.read(1)
            self.close_connection = True
        elif how == "dropped":
            self.close_connection = True
        elif how == "text":
            self.reply(b"plain words")
        elif how in ("away", "circle", "moved"):
            elsewhere = f"http://localhost:{server.server_port}/ok/away"
            self.reply(b"", 302, Location={"away": elsewhere, "circle": self.path, "moved": "/ok/here"}[how])
        else:
            self.reply(how)
            # Without a word, as after a time of silence.
            self.close_connection = how == "closes"

    def serve_busy(self) -> None:
        """Puts off the first request of all, or with `always` every one."""
        how = self.segments[1]
        if not self.is_first_of_all and how != "always":
            self.reply("done")
        elif how == "date":
            self.reply(b"", 503, Retry_After=formatdate(time.time() + 2, usegmt=True))
        else:
            self.reply(b"", 429, Retry_After={"seconds": "2", "always": "86400"}[how])

    def serve_pages(self) -> None:
        """The numbers below `n`, with every way to the next page at once."""
        count, query = int(self.query["n"]), self.query
        start = int(query.get("offset") or query.get("after", "=0")[1:]) + (int(query.get("page", 1)) - 1) * PAGE_SIZE
        if "strict" in query and start >= max(count, 1):
            return self.reply(b"", 404)
        end = start + PAGE_SIZE
        cursor = f"&{0 if 'stuck' in query else end}" if end < count else None
        link = cursor and f"pages?n={count}&after={quote_plus(cursor)}" + "&stuck" * ("stuck" in query)
        body = {"found": {"items": list(range(start, min(end, count)))}, "cursor": cursor, "next.url": link}
        self.reply(body, Link=f'</>; rel="first", <{link}>; rel="next"' if link else "</>; rel=first")

    def serve_hop(self) -> None:
        self.reply(b"", 307, Location=self.path.replace("/hop", "", 1))

    def serve_tell(self) -> None:
        """Gives the secret away, in several spellings."""
        key = self.query["key"]
        spellings = [key, quote_plus(key), html.escape(key), base64.b64encode(f"me:{key}".encode()).decode()]
        told = {"path": self.path, key: spellings, "header": self.headers["Authorization"]}
        if self.segments[1] == "cut":
            self.reply(b"." * 990 + key.encode(), 502)
        else:
            self.reply(told, int(self.segments[1]))


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if sys.argv[2:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:4])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"{'https' if sys.argv[2:] else 'http'}://127.0.0.1:{server.server_port}", flush=True)
threading.Timer(LIFETIME_SECONDS, server.shutdown).start()
server.serve_forever()
