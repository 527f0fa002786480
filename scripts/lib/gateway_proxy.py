"""An HTTPS proxy on loopback, through which a stack's amazonaws.com URL reaches MiniStack.

Usage: gateway_proxy.py PORT MINISTACK_PORT CERTIFICATE KEY

It ends TLS itself, and connects to nothing but MiniStack, whatever host a client names.
"""

import ssl
import sys
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT, MINISTACK_PORT, CERTIFICATE, KEY = sys.argv[1:]
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(CERTIFICATE, KEY)


class Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        """A path holds a token."""


class Gateway(Quiet):
    def do_POST(self) -> None:
        # A private API's name is <api>-vpce-<endpoint>.
        api = self.headers["Host"].partition(".")[0].partition("-vpce-")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers["host"] = f"{api}.execute-api.localhost:{MINISTACK_PORT}"
        review = self.rfile.read(int(headers["content-length"]))
        with closing(HTTPConnection("127.0.0.1", int(MINISTACK_PORT))) as ministack:
            ministack.request("POST", self.path, review, headers)
            response = ministack.getresponse()
            answer = response.read()
        self.send_response(response.status)
        self.send_header("Content-Type", response.getheader("Content-Type", "text/plain"))
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


class Tunnel(Quiet):
    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with TLS.wrap_socket(self.connection, server_side=True) as connection:
            Gateway(connection, self.client_address, self.server)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(PORT)), Tunnel).serve_forever()
