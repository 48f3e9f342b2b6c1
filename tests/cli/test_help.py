import shlex

import pytest

from node_host.cli.main import COMMANDS, build_app, main


@pytest.mark.parametrize("command", COMMANDS)
def test_piped_help_is_plain_and_its_example_parses(command, capsys):
    assert main([command, "--help"]) == 0
    text = capsys.readouterr().out
    assert text.isascii() and "\x1b" not in text
    (example,) = (line for line in text.splitlines() if line.startswith("Example: "))
    _, program, *arguments = shlex.split(example)
    assert [program, arguments[0]] == ["node-sim", command]
    build_app(arguments).parse_args(arguments, exit_on_error=False)
