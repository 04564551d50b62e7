"""A loopback proxy that can cut a connection in the middle of a write."""

import socket
import socketserver
import threading
from contextlib import suppress

from tests.support.processes import free_port

_A_WRITE = 1500


class CuttingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self):
        self.port, self.target, self.cuts = free_port(), None, 0
        self._armed = []
        super().__init__(("127.0.0.1", self.port), None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def cut_next_writes(self):
        """One is cut off halfway. Another arrives whole, but its answer is lost."""
        self._armed += ["request", "answer"]

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            lose_answer = threading.Event()
            answers = (server, client, lose_answer)
            threading.Thread(target=self._answers, args=answers, daemon=True).start()
            try:
                self._requests(client, server, lose_answer)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def _requests(self, client, server, lose_answer):
        while data := client.recv(2**18):
            cut = None
            if len(data) > _A_WRITE:
                with suppress(IndexError):
                    cut = self._armed.pop()
                    self.cuts += 1
            if cut == "request":
                server.sendall(data[: len(data) // 2])
                return
            if cut == "answer":
                lose_answer.set()
            server.sendall(data)

    def _answers(self, server, client, lose_answer):
        with suppress(OSError):
            while (data := server.recv(2**18)) and not lose_answer.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
