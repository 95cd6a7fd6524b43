"""Redis, the record: its keys, values, transactions and jobs."""
