import numpy as np
import pytest
import uproot

from hepsift.errors import HepsiftError
from hepsift.trees import read_column, write_events

VALUES = np.arange(100_000.0)


@pytest.fixture
def path(tmp_path):
    write_events(tmp_path / "e.root", [{"x": VALUES}])
    return tmp_path / "e.root"


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 0xFF]) + content[position + 1 :]


def test_damage_to_a_basket_is_noticed_or_harmless(path):
    content = path.read_bytes()
    with uproot.open(path) as file:
        first, after = map(int, file["Events"]["x"].member("fBasketSeek")[1:3])
    key, body = range(first, first + 100), range(first + 1000, after, 1000)
    noticed = set()
    for position in (*key, *body):
        path.write_bytes(flipped(content, position))
        try:
            np.testing.assert_array_equal(read_column(path, "x"), VALUES)
        except HepsiftError as error:
            assert "damaged" in str(error)
            noticed.add(position)
    assert noticed >= set(body)


def test_a_message_survives_quoting_bytes_that_are_no_text(path):
    content = path.read_bytes()
    path.write_bytes(flipped(content, content.rindex(b"\x05TList") + 3))
    with pytest.raises(HepsiftError, match="damaged"):
        read_column(path, "x")
