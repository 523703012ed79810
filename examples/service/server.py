"""Answers GET /360 with the prime factors of 360, and GET /healthz with ok."""

import http.server
import json
import os
import socketserver


def factors(n):
    found, d = [], 2
    while d * d <= n:
        if n % d:
            d += 1
        else:
            found.append(d)
            n //= d
    return found + [n]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        number = self.path[1:]
        if self.path == "/healthz":
            answer = "ok"
        elif number.isdecimal() and len(number) <= 12:
            answer = factors(int(number))
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() + b"\n")

    def log_request(self, *args):
        if self.path != "/healthz":
            print("answered", repr(self.path))


socketserver.ThreadingTCPServer.allow_reuse_address = True
address = (os.environ["LISTEN"], int(os.environ["TITAN_PORT"]))
socketserver.ThreadingTCPServer(address, Handler).serve_forever()
