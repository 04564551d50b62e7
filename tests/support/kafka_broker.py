"""A real Kafka broker, from its makers' Maven artifacts, on free loopback ports."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.support.processes import free_port, listening, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
JARS = CACHE / "tickertone" / "kafka-4.3.1"


def can_run_kafka():
    return bool(shutil.which("java") and (JARS.is_dir() or shutil.which("mvn")))


def fetch_jars():
    if not JARS.is_dir():
        pom, partial = Path(__file__).with_name("kafka-pom.xml"), JARS.with_name("partial")
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
        partial.rename(JARS)


class KafkaBroker:
    """`advertised_port` sends clients through a proxy. `secure` adds a SASL_SSL listener."""

    def __init__(self, folder, advertised_port=None, secure=None):
        fetch_jars()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, controller = folder, free_port(), free_port()
        self.address = f"127.0.0.1:{advertised_port or self.port}"
        self.secure_address = f"127.0.0.1:{free_port()}"
        extra = f",SASL_SSL://{self.secure_address}" if secure else ""
        properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://127.0.0.1:{self.port},"
            f"CONTROLLER://127.0.0.1:{controller}{extra}",
            "advertised.listeners": f"PLAINTEXT://{self.address}{extra}",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
            "SASL_SSL:SASL_SSL",
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            **(secure or {}),
        }
        (folder / "server.properties").write_text(
            "".join(f"{name}={value}\n" for name, value in properties.items())
        )
        arguments = ["format", "-t", "dGlja2VydG9uZS10ZXN0cw", "-c", "server.properties"]
        assert self._java("kafka.tools.StorageTool", *arguments).wait() == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = self._java("kafka.Kafka", "server.properties")
        log = self.folder / "log"
        wait_until(lambda: "Kafka Server started" in log.read_text(), f"Kafka (see {log})", 180)
        wait_until(lambda: listening(self.port), "Kafka's port")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _java(self, *arguments):
        options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"]
        with (self.folder / "log").open("w") as log:
            return subprocess.Popen(
                ["java", *options, *arguments], cwd=self.folder, stdout=log, stderr=log
            )
