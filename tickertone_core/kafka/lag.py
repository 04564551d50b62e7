"""How far the workers are behind, in records."""

from typing import Any, NamedTuple

from kafka.admin import OffsetSpec

from tickertone_core.kafka.cluster import AGGREGATOR_GROUP, POSTS, SCORER_GROUP, SCORES, Cluster
from tickertone_core.settings import Settings

_READERS = {POSTS: SCORER_GROUP, SCORES: AGGREGATOR_GROUP}


class Progress(NamedTuple):
    running: bool
    committed: dict[int, int]
    unread: dict[int, int]


def consumer_lag(settings: Settings) -> dict[str, int]:
    cluster = Cluster(settings)
    with cluster.admin() as admin:
        topics = [topic for topic in _READERS if cluster.name(topic) in admin.list_topics()]
        groups = {g: p for t in topics for g, p in progress_on(cluster, admin, t).items()}
    return {group: sum(progress.unread.values()) for group, progress in groups.items()}


def longest_queue(cluster: Cluster, topic: str) -> int:
    """The most unread records in any partition. A scorer no longer in use holds nobody up."""
    with cluster.admin() as admin:
        groups = progress_on(cluster, admin, topic).values()
    queues = [(max(group.unread.values()), group.running) for group in groups]
    return max((queue for queue, running in queues if running), default=min(queues)[0])


def progress_on(cluster: Cluster, admin: Any, topic: str) -> dict[str, Progress]:
    """Each of our groups on the topic. If none has started yet, one that has read nothing."""
    (described,) = admin.describe_topics([cluster.name(topic)])
    partitions = [cluster.partition(topic, n) for n in range(len(described["partitions"]))]
    first, last = (
        {p.partition: found.offset for p, found in admin.list_partition_offsets(specs).items()}
        for specs in (
            dict.fromkeys(partitions, s) for s in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
    )
    prefix = cluster.name(_READERS[topic])
    states = {
        group["group_id"]: group["group_state"]
        for group in admin.list_groups()
        if group["group_id"].startswith(prefix)
    }
    offsets = admin.list_group_offsets(list(states)) if states else {prefix.rstrip("-"): {}}
    groups = {}
    for group, commits in offsets.items():
        committed = {partition.partition: commit.offset for partition, commit in commits.items()}
        unread = {n: max(0, last[n] - max(first[n], committed.get(n, 0))) for n in last}
        groups[group] = Progress(states.get(group, "Empty") != "Empty", committed, unread)
    return groups
