"""Settings: what is watched, how it is scored and where the counts go."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from tickertone_core.topics import COMPLAINT_TOPICS, TopicName, TopicPhrase
from tickertone_core.watchlist import Entity, entity_from_shorthand

DEFAULT_SCORER = "best"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _expand_shorthand(value: object) -> object:
    return entity_from_shorthand(value) if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]
"""A TOML array, or words separated by commas in the environment."""


class PipelineSettings(BaseModel):
    """Watchlist, scorer and store."""

    watch: Annotated[
        list[Annotated[Entity, BeforeValidator(_expand_shorthand)]],
        NoDecode,
        BeforeValidator(_split),
    ] = Field([], description="`[[watch]]` tables, or `@handle` and `$TICKER` words.")
    preset: CommaList = Field(
        [], description="Ready-made watchlists: `nigerian-banks`, `us-banks`, `uk-banks`."
    )
    scorer: str | None = Field(
        None,
        description="`best` (used when unset), `fast`, `svm`, `lexicon`, `regression`, or a "
        "folder written by `train`.",
    )
    store: str = Field(
        "tickertone.db",
        description="A SQLite file, or a `redis://` or `rediss://` (TLS) URL of a server or of "
        "any node of a cluster.",
    )
    redis_password: SecretStr | None = Field(None, description="The Redis password.")
    topics: dict[TopicName, list[TopicPhrase]] = Field(
        COMPLAINT_TOPICS,
        description="Complaint topics and their phrases. A phrase that ends in `*` matches any "
        "ending.",
    )
    text_days: int = Field(30, ge=0, description="Days for which a post's text stays stored.")


class KafkaSettings(BaseModel):
    """Kafka."""

    kafka: str | None = Field(
        None, description="Brokers as `HOST:PORT,...`. The services use `localhost:9092` if unset."
    )
    kafka_prefix: str = Field(
        "", pattern=r"^[\w.-]*$", description="Put before every topic and group name."
    )
    kafka_posts_per_record: int = Field(
        500, ge=1, description="The most in one record. Use 1 if your own consumers need that."
    )
    kafka_partitions: int = Field(
        6,
        ge=1,
        description="Partitions of `posts` for live posts; replays get as many again. Read when "
        "the topic is created.",
    )
    kafka_replicas: int = Field(1, ge=1, description="Replication factor of new topics.")
    kafka_retention_days: float = Field(7, gt=0, description="Retention of new topics.")
    kafka_retention_bytes: int = Field(
        2**30, gt=0, description="Size limit for each partition of new topics."
    )
    kafka_backlog_bytes: int = Field(
        2**28, gt=0, description="Unread bytes in a partition at which the stage before it waits."
    )
    kafka_max_bad_share: float = Field(
        0.5,
        ge=0,
        le=1,
        description="A worker stops when more than this share of its recent records is bad. "
        "At 1 they all go to the dead letters.",
    )
    kafka_group_timeout: float = Field(
        15, ge=2, description="Seconds of silence after which a worker's partitions move on."
    )
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`."
    )
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`."
    )
    kafka_username: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")
    kafka_ca_file: Path | None = Field(None, description="The CA that signed the brokers' keys.")
    health_file: Path | None = Field(
        None, description="A file that a service touches on each turn of its loop."
    )
    metrics_port: int | None = Field(
        None, description="A port on which a service gives Prometheus metrics."
    )
    metrics_host: str = Field("127.0.0.1", description="The address for `metrics_port`.")
