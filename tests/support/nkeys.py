"""NATS's keys, and the tokens of a server in operator mode."""

import base64
import binascii
import json
import subprocess
import tempfile

# The first letter of a public key says whose it is.
PREFIXES = {"operator": 14 << 3, "account": 0, "user": 20 << 3}
SEED = 18 << 3


def spelled(content):
    checksum = binascii.crc_hqx(content, 0).to_bytes(2, "little")
    return base64.b32encode(content + checksum).decode().rstrip("=")


def encoded(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=")


class Key:
    def __init__(self, kind):
        self.kind, prefix = kind, PREFIXES[kind]
        generate = ["openssl", "genpkey", "-algorithm", "ed25519", "-outform", "DER"]
        self.private = subprocess.check_output(generate)
        to_public = ["openssl", "pkey", "-inform", "DER", "-pubout", "-outform", "DER"]
        public = subprocess.check_output(to_public, input=self.private)
        self.public = spelled(bytes([prefix]) + public[-32:])
        self.seed = spelled(bytes([SEED | prefix >> 5, (prefix & 31) << 3]) + self.private[-32:])

    def sign(self, content):
        with tempfile.NamedTemporaryFile() as key, tempfile.NamedTemporaryFile() as file:
            for each, data in ((key, self.private), (file, content)):
                each.write(data)
                each.flush()
            flags = ["-sign", "-rawin", "-keyform", "DER", "-inkey", key.name, "-in", file.name]
            return subprocess.check_output(["openssl", "pkeyutl", *flags])

    def vouch_for(self, subject, **claims):
        """A JWT."""
        nats = {"type": subject.kind, "version": 2, **claims}
        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iss": self.public, "sub": subject.public, "name": subject.kind, "nats": nats}
        signed = b".".join(encoded(json.dumps(it).encode()) for it in (header, body))
        return (signed + b"." + encoded(self.sign(signed))).decode()


class Account:
    """One with JetStream, on a server that has these `settings`."""

    def __init__(self):
        operator, system, self.key = Key("operator"), Key("account"), Key("account")
        names = ["subs", "data", "payload", "conn", "disk_storage", "streams", "consumer"]
        tokens = {
            system.public: operator.vouch_for(system),
            self.key.public: operator.vouch_for(self.key, limits=dict.fromkeys(names, -1)),
        }
        self.settings = (
            f'operator: "{operator.vouch_for(operator)}"\nsystem_account: {system.public}\n'
            f"resolver: MEMORY\nresolver_preload: {json.dumps(tokens)}\n"
        )

    def credentials(self, subjects):
        """The file of a new user, who may publish and subscribe on these subjects only."""
        user, allowed = Key("user"), {"allow": subjects}
        token = self.key.vouch_for(user, pub=allowed, sub=allowed, subs=-1, data=-1, payload=-1)
        return "\n".join(
            f"-----BEGIN {name}-----\n{value}\n------END {name}------\n"
            for name, value in (("NATS USER JWT", token), ("USER NKEY SEED", user.seed))
        )
