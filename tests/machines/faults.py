"""Three machines on a cluster of three, and all that can go wrong with them."""

import os
import signal
import time

from support import until
from support.fake import ECHO
from support.machines import Machine
from support.nats import cluster

# Some faults outlast the 15 s after which a machine is silent.
SECONDS = [0.2, 0.5, 1, 1, 2, 2, 3, 5, 18]
HOUR, SKEW = 3600, 600


class Fleet:
    def __init__(self, network, random):
        self.random, self.servers = random, cluster(network)
        self.machines = [Machine(network, name) for name in ("laptop", "build", "spare")]
        owner, delayed, _ = self.machines
        delayed.host.delay(20, 10)
        owner.share(",".join(it.url for it in self.servers))
        for machine in self.machines[1:]:
            machine.join(owner)
        self.agents = [it.agent(f"on-{it.name}", on_prompt=ECHO) for it in self.machines]
        self.rover = owner.agent("rover", on_prompt=ECHO)
        self.agents.append(self.rover)
        self.names = [it.name for it in self.agents]
        self.faults = [
            self.cut_network,
            self.kill_one_server,
            self.kill_all_servers,
            self.wipe_all_servers,
            self.kill_daemon,
            self.sleep_for_an_hour,
            self.skew_clock,
            self.move_agent,
        ]

    def lasts(self):
        time.sleep(self.random.choice(SECONDS))

    def cut_network(self):
        host = self.random.choice(self.machines).host
        host.cut()
        self.lasts()
        host.heal()

    def restart(self, servers, end):
        for server in servers:
            end(server)
        self.lasts()
        for server in servers:
            server.start()

    def kill_one_server(self):
        self.restart([self.random.choice(self.servers)], lambda it: it.kill())

    def kill_all_servers(self):
        self.restart(self.servers, lambda it: it.kill())

    def wipe_all_servers(self):
        self.restart(self.servers, lambda it: it.wipe())

    def kill_daemon(self):
        os.kill(until(self.random.choice(self.machines).daemon_pid), signal.SIGKILL)

    def sleep_for_an_hour(self):
        """It is frozen and cut off, and its clock has moved on by an hour when it wakes."""
        machine = self.random.choice(self.machines)
        machine.set_clock(0)
        machine.host.cut()
        machine.served.send_signal(signal.SIGSTOP)
        self.lasts()
        machine.write_clock(HOUR)
        machine.served.send_signal(signal.SIGCONT)
        machine.host.heal()

    def skew_clock(self):
        self.random.choice(self.machines).set_clock(self.random.choice([-SKEW, SKEW]))

    def move_agent(self):
        """It is busy first, so that messages wait for it where it was."""
        old = self.rover
        old.set(shows="working")
        self.lasts()
        old.order(exit=True)
        old.terminal.process.wait()
        machine = self.random.choice([it for it in self.machines if it is not old.peerage])
        machine.sees("rover", None)
        self.rover = machine.agent("rover", on_prompt=ECHO)
        self.agents.append(self.rover)
