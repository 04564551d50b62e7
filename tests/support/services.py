"""The real services as child processes."""

import os
import signal
import subprocess
from contextlib import AbstractContextManager

from tests.support.processes import command


def environment(settings, **more):
    values = {
        "kafka": settings.kafka,
        "kafka_prefix": settings.kafka_prefix,
        "store": settings.store,
        "scorer": "fast",
        "fetch_prices": "false",
        "kafka_group_timeout": 4,
        **more,
    }
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TICKERTONE_")}
    return kept | {f"TICKERTONE_{name.upper()}": str(value) for name, value in values.items()}


class Service(AbstractContextManager):
    def __init__(self, name, env, folder, arguments=None):
        self.name, self.env, self.log = name, env, folder / f"{name}.log"
        self.arguments = arguments or command(name)
        self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.arguments, env=self.env, stdout=log, stderr=log, cwd=self.log.parent
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)
