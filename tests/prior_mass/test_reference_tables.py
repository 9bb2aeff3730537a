"""The oracle gives back a sample of each reference table. tests/regenerate.py does every row."""

import pytest

import regenerate


@pytest.mark.parametrize("name", regenerate.TABLES)
def test_the_oracle_regenerates_a_sample(name, tmp_path):
    stored = regenerate.read(regenerate.DATA / name)
    sample = stored[1 :: len(stored) // 4]
    fresh, difference = regenerate.recomputed(name, sample)
    assert difference <= regenerate.TOLERANCE

    column = regenerate.TABLES[name][0]
    regenerate.write(tmp_path / name, fresh)
    written = [float(row[column]) for row in regenerate.read(tmp_path / name)]
    assert written == pytest.approx([float(row[column]) for row in sample], rel=regenerate.TOLERANCE, abs=0)


@pytest.mark.parametrize("wrong", ["0.0132", "-inf"])
def test_a_wrong_row_is_noticed(wrong):
    row = {"x": "0", "c": "0.0132", "upper": wrong}
    assert regenerate.recomputed("kl_inverse.csv", [row])[1] > 1e-3
