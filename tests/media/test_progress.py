import os

from occaware.media.progress import map_in_processes


def test_processes_keep_the_order_and_a_single_task_starts_none():
    assert map_in_processes(abs, range(0, -7, -1), "", 2) == list(range(7))
    assert map_in_processes(lambda _: os.getpid(), range(2), "", 2) == [os.getpid()] * 2
