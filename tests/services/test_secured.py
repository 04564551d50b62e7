"""Kafka and Redis with TLS and passwords."""

import json
import subprocess

import pytest

from tests.support.kafka_broker import KafkaBroker
from tests.support.processes import free_port, tickertone, wait_until
from tests.support.redis_server import RedisServer
from tests.support.services import Service, environment
from tickertone_core.settings import Settings


@pytest.mark.usefixtures("kafka_tools", "redis_server")
def test_a_post_travels_over_tls_with_passwords(tmp_path):
    key, certificate, both = (tmp_path / name for name in ("key.pem", "cert.pem", "both.pem"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    both.write_text(key.read_text() + certificate.read_text())
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ana="sesame";'
    secure = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    port = free_port()
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key]
    (tmp_path / "post.jsonl").write_text(
        json.dumps({"id": "1", "text": "@acme hello", "created_at": "2024-03-05T12:00:00Z"})
    )
    with (
        KafkaBroker(tmp_path / "kafka", secure=secure) as broker,
        RedisServer(tmp_path / "redis", *tls, "--tls-auth-clients", "no", "--requirepass", "tulip"),
    ):
        store = f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
        env = environment(
            Settings(kafka=broker.secure_address, store=store),
            kafka_security="SASL_SSL",
            kafka_ca_file=certificate,
            kafka_username="ana",
            kafka_password="sesame",
            redis_password="tulip",
        )
        with Service("scorer", env, tmp_path), Service("aggregator", env, tmp_path):
            tickertone("replay", "post.jsonl", "--watch", "@acme", env=env)
            wait_until(lambda: "acme" in tickertone("counts", env=env).stdout, "the count")
        wrong = env | {"TICKERTONE_REDIS_PASSWORD": "daisy", "TICKERTONE_KAFKA_PASSWORD": "daisy"}
        for arguments in (["counts"], ["replay", "post.jsonl", "--watch", "@acme"]):
            refused = tickertone(*arguments, env=wrong, check=False)
            assert "password" in refused.stderr
            assert "daisy" not in refused.stderr
