from contextlib import contextmanager

import pytest

from tests.ros.harness import Process

pytest.register_assert_rewrite("tests.ros.scenarios")


@pytest.fixture(scope="module")
def start_node(ros, tmp_path_factory):
    """Runs a node in a namespace of its own, and gives a client of it."""

    @contextmanager
    def started(namespace, **parameters):
        with Process(
            ros.node_command(namespace, **parameters), tmp_path_factory.mktemp(namespace) / "node.txt"
        ) as node:
            yield ros.Client(namespace, node)

    return started


@pytest.fixture(scope="module")
def shared_client(start_node):
    with start_node("shared") as client:
        yield client
        assert "Traceback" not in client.node.output
