import pytest

from gpu_topics.cli.files.inputs import Inputs
from gpu_topics.cli.files.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(content, name="input.csv", keep=True, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Inputs([str(tmp_path / name)], ReadOptions(**options), keep=keep)

    return read
