import counting


def test_locked():
    assert counting.count(lambda number: 2 * number, True) == 240


def test_unlocked():
    assert counting.count(lambda number: 0, False) == 0
