"""Peer: sends a file to Kafka with Quix Streams, one post a record."""

import sys
from pathlib import Path

from quixstreams import Application
from quixstreams.models import TopicConfig

broker, posts = sys.argv[1:]
options = {"linger.ms": 50, "compression.type": "lz4"}
app = Application(broker, producer_extra_config=options, loglevel="WARNING")
topic = app.topic("peer-posts", config=TopicConfig(num_partitions=6, replication_factor=1))
with app.get_producer() as producer, Path(posts).open("rb") as lines:
    for number, line in enumerate(lines):
        producer.produce(topic.name, line, partition=number % 6)
