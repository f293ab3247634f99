import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from planner.planners.hybrid import queues

push = njit(lambda entries, tops, queue, key: queues.push(entries, tops, queue, key, key, 0, 0))
pop = njit(lambda entries, tops, queue: queues.pop(entries, tops, queue)[0])


@given(st.lists(st.tuples(st.integers(0, 2), st.none() | st.floats(0, 9)), min_size=50, max_size=300))
def test_queues_that_share_a_pool_each_pop_as_heapq_does(operations):
    entries, tops, heaps = np.zeros(301, queues.ENTRY), np.zeros(3, np.int32), ([], [], [])
    for queue, key in operations:
        if key is not None:
            push(entries, tops, queue, key)
            heapq.heappush(heaps[queue], key)
        elif heaps[queue]:
            assert pop(entries, tops, queue) == heapq.heappop(heaps[queue])
        assert bool(tops[queue]) == bool(heaps[queue])
