"""Reaching the brokers, and making sure that the topics exist."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import (
    KafkaError,
    KafkaTimeoutError,
    SaslAuthenticationFailedError,
    TopicAlreadyExistsError,
)

from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.keys import SHARDS
from tickertone_core.settings import Settings

POSTS, SCORES, NOTICES, DEAD_LETTERS = "posts", "scores", "notices", "dead-letters"
SCORER_GROUP, AGGREGATOR_GROUP = "scorer-", "aggregator"
TIMEOUT_MS = 10_000
LARGEST_DEAD_LETTER = 32 * 2**20

# The client logs every retry as an error. What matters reaches us as an exception.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.address = settings.kafka or "localhost:9092"
        password, ca_file = settings.kafka_password, settings.kafka_ca_file
        self.client_options: dict[str, Any] = {
            "bootstrap_servers": self.address.split(","),
            "bootstrap_timeout_ms": TIMEOUT_MS,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": settings.kafka_security,
            "ssl_cafile": ca_file and str(ca_file),
        }
        if settings.kafka_security.startswith("SASL"):
            if not (settings.kafka_username and password):
                raise UserError("SASL needs kafka_username and TICKERTONE_KAFKA_PASSWORD.")
            self.client_options |= {
                "sasl_mechanism": settings.kafka_sasl_mechanism,
                "sasl_plain_username": settings.kafka_username,
                "sasl_plain_password": password.get_secret_value(),
            }

    def name(self, topic_or_group: str) -> str:
        return self.settings.kafka_prefix + topic_or_group

    def partition(self, topic: str, number: int) -> TopicPartition:
        return TopicPartition(self.name(topic), number)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except SaslAuthenticationFailedError:
            raise UserError(f"Kafka at {self.address} refused the user or password.") from None
        except KafkaError as error:
            # While it bootstraps, the client reports a refused login as a time-out.
            login = ", user and password" if "sasl_mechanism" in self.client_options else ""
            raise UnavailableError(
                f"Cannot use Kafka at {self.address} ({error}). "
                f"Check that it is running, and the kafka_security setting{login}."
            ) from None

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        options = self.client_options | {"request_timeout_ms": TIMEOUT_MS}
        with self.errors(), closing(KafkaAdminClient(**options)) as admin:
            yield admin

    def consumer(self, **options: Any) -> KafkaConsumer:
        return KafkaConsumer(
            **self.client_options,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
            request_timeout_ms=2 * TIMEOUT_MS,
            fetch_max_wait_ms=100,
            max_poll_records=100_000,
            metrics_enabled=False,
            **options,
        )

    def read_to_end(self, topic: str, start: int) -> Iterator[Any]:
        """The records of a one-partition topic, from an offset to the end as it is now."""
        partition = self.partition(topic, 0)
        with self.errors(), closing(self.consumer()) as consumer:
            consumer.assign([partition])
            end = consumer.end_offsets([partition], TIMEOUT_MS)[partition]
            start = max(start, consumer.beginning_offsets([partition], TIMEOUT_MS)[partition])
            consumer.seek(partition, start)
            while start < end:
                records = consumer.poll(TIMEOUT_MS).get(partition)
                if not records:
                    raise KafkaTimeoutError(f"reading {partition.topic}")
                yield from (record for record in records if record.offset < end)
                start = records[-1].offset + 1

    def create_topics(self) -> dict[str, dict[str, Any]]:
        """Create the topics that are missing, and describe them all."""
        wanted = {self.name(topic): options for topic, options in self._topics().items()}
        with self.admin() as admin:
            for name in wanted.keys() - set(admin.list_topics()):
                with suppress(TopicAlreadyExistsError):  # Another service was quicker.
                    admin.create_topics({name: wanted[name]})
            admin.wait_for_topics(list(wanted))
            described = {topic["name"]: topic for topic in admin.describe_topics(list(wanted))}
        if len(described[self.name(SCORES)]["partitions"]) != SHARDS:
            raise UserError(
                f"The topic {self.name(SCORES)} must have exactly {SHARDS} partitions. "
                "If it belongs to something else, set kafka_prefix."
            )
        return {topic: described[self.name(topic)] for topic in self._topics()}

    def _topics(self) -> dict[str, dict[str, Any]]:
        settings = self.settings
        retention_ms = int(settings.kafka_retention_days * 86_400_000)
        # Only closed segments are deleted, so they must be small beside the retention.
        expiring = {
            "retention.ms": retention_ms,
            "retention.bytes": settings.kafka_retention_bytes,
            "segment.ms": max(retention_ms // 7, 1000),
            "segment.bytes": min(max(settings.kafka_retention_bytes // 8, 2**26), 2**30),
        }
        topics: dict[str, tuple[int, dict[str, Any]]] = {
            POSTS: (2 * settings.kafka_partitions, expiring),
            SCORES: (SHARDS, expiring),
            NOTICES: (1, {"cleanup.policy": "compact", "segment.ms": expiring["segment.ms"]}),
            DEAD_LETTERS: (1, expiring | {"max.message.bytes": 2 * LARGEST_DEAD_LETTER}),
        }
        in_sync = {"min.insync.replicas": settings.kafka_replicas // 2 + 1}
        return {
            topic: {
                "num_partitions": partitions,
                "replication_factor": settings.kafka_replicas,
                "configs": {key: str(value) for key, value in (configs | in_sync).items()},
            }
            for topic, (partitions, configs) in topics.items()
        }


def lanes_of(partitions: range) -> tuple[range, range]:
    """The partitions of `posts` for live posts, and those for replays."""
    middle = (len(partitions) + 1) // 2
    return partitions[:middle], partitions[middle:]
