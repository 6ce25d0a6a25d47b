"""Extract and run the code examples in the docs."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from lexistack.cli.root import main

ROOT = Path(__file__).parents[1]


def read_examples(page, language):
    """Return the fenced blocks in `language`; `page` is relative to the repository root."""
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    return blocks


def run_commands(block):
    """Run each line in the working directory, confirming every prompt; return each stdout."""
    outputs = []
    for line in block.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        result = CliRunner().invoke(main, arguments, input="y\n", catch_exceptions=False)
        assert (program, result.exit_code) == ("lexistack", 0), result.output
        outputs.append(result.stdout)
    return outputs
