"""A stand-in for your service. It lists the numbers of a range, on the port that it is given or else on 8731."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Numbers(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        numbers = range(int(query.get("start", 0)), int(query.get("stop", 10)), int(query.get("step", 1)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(list(numbers)).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8731), Numbers)
    print(f"Serving http://127.0.0.1:{server.server_port}/numbers", flush=True)
    server.serve_forever()
