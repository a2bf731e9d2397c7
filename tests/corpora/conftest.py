import pytest

from mt_router.corpora.reading import Tally, read_texts


@pytest.fixture
def read(tmp_path):
    def texts(name, content, language="en", tally=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_texts([tmp_path / name], language, tally or Tally()))

    return texts
