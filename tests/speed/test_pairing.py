from hypothesis import given, strategies as st

from benchenv.record.model import Key
from benchenv.record.series import Series
from benchenv.speed.pairing import Counterparts, unlike

KEYS = st.builds(Key, st.just("osu"), gpu=st.sampled_from([None, "A100", "H100"]), nodes=st.integers(1, 2))
SETTINGS = st.sampled_from([{}, {"A": "1"}, {"A": "2"}])
SERIES = st.builds(
    Series, curves=st.just({}), key=KEYS, install=st.sampled_from("ab"), setting=SETTINGS, place=st.sampled_from("mn")
)


def by_searching_all(series, others):
    found = [each for each in others if not unlike(each.key, series.key)]
    found = [each for each in found if each.key == series.key] or found
    default = [each for each in found if not each.setting]
    found = [each for each in found if each.setting == series.setting] or default or found
    found = [each for each in found if each.install == series.install] or found
    return [each for each in found if each.place == series.place] or found


@given(st.lists(SERIES, max_size=12), st.lists(SERIES, min_size=3))
def test_the_index_finds_what_a_search_of_all_series_finds(others, wanted):
    counterparts = Counterparts(others)
    assert [counterparts.of(each) for each in wanted] == [by_searching_all(each, others) for each in wanted]
