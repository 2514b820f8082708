"""Run a student's cells in a process of their own. Nothing here knows a key or a score.

``running`` performs one job, ``launching`` gives it a process, and ``shell`` is that process. On
Linux it is forked by ``nursery``, inside ``sandbox``. ``pools`` spreads jobs over workers.
"""
