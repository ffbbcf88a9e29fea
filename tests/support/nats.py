"""Debian's nats-server on a host of a test network, and a client with full access to it."""

import contextlib
import json
import shutil
import socket
import threading
import uuid

from support.network import end
from support.peerage import until

PORT, CLUSTER_PORT = 4222, 6222


class Server:
    def __init__(self, network, *flags, host=None, jetstream=True):
        self.host = host or network.host()
        self.url = f"nats://{self.host.address}:{PORT}"
        self.store, self.log = self.host.folder / "jetstream", self.host.folder / "nats.log"
        self.flags = [*flags, *(["-js", "-sd", self.store] if jetstream else [])]
        self.process = None
        network.closing(self)
        self.start()

    def start(self):
        self.log.write_text("")
        self.process = self.host.start("nats-server", *self.flags, log=self.log)
        self.says("Server is ready")

    def says(self, text):
        until(lambda: text in self.log.read_text(), self.log.read_text)

    def kill(self):
        if self.process:
            end(self.process)
        self.process = None

    def wipe(self):
        self.kill()
        shutil.rmtree(self.store, ignore_errors=True)

    close = kill


def cluster(network):
    hosts = [network.host() for _ in range(3)]
    routes = [f"nats://{host.address}:{CLUSTER_PORT}" for host in hosts]

    def member(host, route):
        names = ["--cluster_name", "test", "--server_name", host.port, "--addr", host.address]
        return Server(network, *names, "--cluster", route, "--routes", ",".join(routes), host=host)

    servers = [member(*it) for it in zip(hosts, routes, strict=True)]
    tap = Tap(servers[0])

    def has_formed():
        # With no leader yet, nobody answers.
        tap.publish("$JS.API.STREAM.CREATE.probe", b'{"name": "probe", "num_replicas": 3}', "made")
        return any("error" not in json.loads(answer) for _, answer in tap.on("made"))

    until(has_formed, servers[0].log.read_text, pause=0.25)
    tap.close()
    return servers


class Tap:
    """Records every message that passes a server, and can publish its own."""

    def __init__(self, server):
        with server.host.entered():
            self.socket = socket.create_connection((server.host.address, PORT))
        server.host.network.closing(self)
        self.messages = []
        self.socket.sendall(b'CONNECT {"verbose": false}\r\nSUB > 1\r\n')
        threading.Thread(target=self.listen, daemon=True).start()
        self.publish("listening", b"")
        until(lambda: self.on("listening"))

    def listen(self):
        with contextlib.suppress(OSError), self.socket.makefile("rb") as stream:
            for line in stream:
                words = line.decode().split()
                if words == ["PING"]:
                    self.socket.sendall(b"PONG\r\n")
                elif words[:1] == ["MSG"]:
                    self.messages.append((words[1], stream.read(int(words[-1]) + 2)[:-2]))

    def on(self, part):
        """The messages whose subject has this in it."""
        return [it for it in self.messages if part in it[0]]

    def publish(self, subject, payload, reply=""):
        self.socket.sendall(
            f"PUB {subject} {reply} {len(payload)}\r\n".encode() + payload + b"\r\n"
        )

    def request(self, subject, payload=b""):
        reply = f"answer.{uuid.uuid4().hex}"
        self.publish(subject, payload, reply)
        return until(lambda: self.on(reply))[0][1]

    def streams(self):
        return json.loads(self.request("$JS.API.STREAM.LIST"))["streams"]

    def kept(self):
        """How many frames JetStream holds."""
        return sum(it["state"]["messages"] for it in self.streams())

    def close(self):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
