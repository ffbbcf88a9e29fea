"""An MCP client that a test drives line by line."""

import json
import os
import queue
import subprocess
import threading

from support.peerage import BINARY, PATIENCE

MAX_RESULT_BYTES = 20_000


class Client:
    """Calls as the operator."""

    def __init__(self, peerage, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        env = peerage.env | variables
        self.server = subprocess.Popen([BINARY, "mcp"], env=env, cwd=peerage.folder, **pipes)
        self.ids = iter(range(1, 10**6))
        self.lines = queue.Queue()
        self.reads = threading.Semaphore(0)
        threading.Thread(target=self.read, daemon=True).start()
        about = {"name": "test", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self.next()
        self.write(self.line("notifications/initialized"))

    def read(self):
        while self.reads.acquire():
            self.lines.put(self.server.stdout.readline())

    def next(self):
        self.reads.release()
        return json.loads(self.lines.get(timeout=PATIENCE))

    def line(self, method, id=None, **params):
        """As the TypeScript SDK writes it, with the id last."""
        message = {"method": method, "params": params, "jsonrpc": "2.0"}
        return json.dumps(message | ({} if id is None else {"id": id})).encode()

    def write(self, *lines):
        self.server.stdin.write(b"".join(line + b"\n" for line in lines))

    def request(self, method, **params):
        self.write(self.line(method, id := next(self.ids), **params))
        return id

    def begin(self, tool, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def result(self, id):
        answer = self.next()
        assert answer["id"] == id, answer
        text = answer["result"]["content"][0]["text"]
        assert len(text.encode()) <= MAX_RESULT_BYTES
        return json.loads(text)

    def __call__(self, tool, **arguments):
        return self.result(self.begin(tool, **arguments))

    def sockets(self):
        folder, found = f"/proc/{self.server.pid}/fd", 0
        for name in os.listdir(folder):
            try:
                found += os.readlink(f"{folder}/{name}").startswith("socket:")
            except FileNotFoundError:
                continue
        return found
