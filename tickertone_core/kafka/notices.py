"""What the store must learn from services that cannot reach it: entities, and lost records."""

import logging
from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, TypeAdapter, ValidationError

from tickertone_core.kafka.cluster import NOTICES, Cluster
from tickertone_core.kafka.outbox import Outbox, Outgoing
from tickertone_core.watchlist import Entity

log = logging.getLogger(__name__)


class Loss(BaseModel):
    """Retention removed records, written between those times, before they were read."""

    topic: str
    partition: int
    offset: int
    start: datetime
    end: datetime

    @property
    def id(self) -> str:
        return f"loss {self.topic} {self.partition} {self.offset}"


Notice = Entity | Loss
_NOTICE: TypeAdapter[Notice] = TypeAdapter(Notice)


def announce(outbox: Outbox, notices: Iterable[Notice]) -> None:
    """The topic is compacted, so the latest notice with each id stays for good."""
    records = (
        Outgoing(0, notice.model_dump_json(exclude_unset=True).encode(), notice.id.encode())
        for notice in notices
    )
    outbox.send(NOTICES, records)


def read_notices(cluster: Cluster, start: int) -> tuple[list[Notice], int]:
    """The latest notice with each id from that offset on, and the offset after them."""
    latest: dict[str, Notice] = {}
    end = start
    for record in cluster.read_to_end(NOTICES, start):
        end = record.offset + 1
        try:
            notice = _NOTICE.validate_json(record.value or b"")
        except ValidationError:
            log.error("Notice %d cannot be read, and is passed over.", record.offset)
            continue
        latest[notice.id] = notice
    return list(latest.values()), end
