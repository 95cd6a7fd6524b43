"""Redis, the record: its keys, values, transactions and jobs."""

from greenroom.bot.store.connection import atomically, commit_unless, describe_failure, retry_redis
from greenroom.bot.store.jobs import defer, job
from greenroom.bot.store.keys import DAY, HOUR, Key, pack, unpack
from greenroom.bot.store.types import Store, Transaction
