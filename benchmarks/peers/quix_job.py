"""Peer: Quix Streams with VADER, counting once into Redis through a pipelined sink."""

import sys

import redis
from quixstreams import Application
from quixstreams.sinks import BatchingSink
from vader import COUNT_ONCE, counts_for, handles_pattern

broker, url, *banks = sys.argv[1:]
client, pattern = redis.from_url(url), handles_pattern(banks)
count_once = client.register_script(COUNT_ONCE)


class CountingSink(BatchingSink):
    def write(self, batch):
        with client.pipeline(transaction=False) as pipeline:
            for item in batch:
                count_once(*item.value, pipeline)
            pipeline.execute()


app = Application(
    broker,
    consumer_group="peer",
    auto_offset_reset="earliest",
    commit_interval=1,
    loglevel="WARNING",
)
posts = app.dataframe(app.topic("peer-posts"))
posts.apply(lambda post: counts_for(post, pattern), expand=True).sink(CountingSink())
app.run()
