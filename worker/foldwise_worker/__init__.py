"""Running jobs.

A supervisor keeps a number of children alive. Each child claims shards and computes them, and
tells the supervisor what it holds. The supervisor renews leases and enforces limits from outside,
since a native fit can keep a process from doing anything else for as long as it lasts.
"""
