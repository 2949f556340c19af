import re

import pytest
from support import ROOT

from benchenv.cli import COMMANDS

NAMES = [name for names in COMMANDS.values() for name in names]


def test_every_command_is_listed_under_a_task(cli):
    modules = (ROOT / "src/benchenv/cli").glob("[a-z]*.py")
    with_command = [path.stem for path in modules if re.search(r"(?m)^(def command\(|command = )", path.read_text())]
    assert sorted(NAMES) == sorted(with_command)
    assert re.search(r"\nBuild and test:\n  test .*\n  build .*\n  run ", cli("--help").expect(0).stdout)


@pytest.mark.parametrize("name", NAMES)
def test_no_topic_of_a_command_has_too_many_options_to_take_in(cli, name):
    topics = re.split(r"(?m)^\w.*:\n", cli(name, "--help").expect(0).stdout)[1:]
    assert max(len(re.findall(r"(?m)^  -", topic)) for topic in topics) <= 15
