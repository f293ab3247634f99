import itertools
from concurrent.futures import ThreadPoolExecutor

from planner.ros.stock import Stock
from tests.ros.harness import wait_until


def test_as_many_are_made_ahead_as_the_longest_path_took():
    made = []
    stock = Stock(lambda: made.append(object()) or made[-1])
    first = [stock.take() for _ in range(100)]
    stock.refill()
    wait_until(lambda: len(made) == 200, 30, lambda: len(made))
    second = [stock.take() for _ in range(99)]
    assert len(made) == 200 and len({*first, *second}) == 199


def test_no_message_is_handed_out_twice():
    stock = Stock(itertools.count().__next__)

    def path(_):
        taken = [stock.take() for _ in range(50)]
        stock.refill()
        return taken

    with ThreadPoolExecutor(4) as pool:
        assert len(set(itertools.chain(*pool.map(path, range(100))))) == 5000
