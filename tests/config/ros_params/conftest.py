import logging

import pytest
import yaml

from planner import Config


@pytest.fixture
def load(tmp_path, caplog):
    """Loads texts or documents as the files 0.yaml, 1.yaml and so on. `caplog` gets the notice."""
    caplog.set_level(logging.INFO, "planner")

    def load(*contents, **options):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return Config.load(*paths, **options)

    return load
