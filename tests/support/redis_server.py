"""Real Redis servers, alone or as a cluster, on free loopback ports."""

import subprocess
from contextlib import ExitStack, contextmanager

import redis

from tests.support.processes import free_port, listening, wait_until


class RedisServer:
    def __init__(self, folder, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.options, self.port = folder, list(map(str, options)), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        fixed = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--logfile", "log"]
        self.process = subprocess.Popen(["redis-server", *fixed, *self.options], cwd=self.folder)
        wait_until(lambda: listening(self.port), "Redis")

    def kill(self):
        """Stop with no chance to save: the next start has only what the last snapshot had."""
        self.process.kill()
        self.process.wait()


@contextmanager
def redis_cluster(folder):
    with ExitStack() as stack:
        options = ["--cluster-enabled", "yes", "--cluster-port"]
        nodes = [
            stack.enter_context(RedisServer(folder / str(n), *options, free_port()))
            for n in range(3)
        ]
        addresses = [f"127.0.0.1:{node.port}" for node in nodes]
        create = ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"]
        subprocess.run(create, check=True, capture_output=True)
        wait_until(lambda: all(map(_in_cluster, nodes)), "the cluster")
        yield nodes


def _in_cluster(node):
    return node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"
