"""Run the fenced examples of a manual page, in order, as a reader would.

`python` blocks share one namespace. `sh` blocks run in bash, keep the functions of those before
them, and must exit with 0. A block with a title, as in ```json title="request.json", is saved under
that name. Any other is only shown.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    code: str
    line: int
    section: str


def blocks(page):
    """The fenced blocks of a page, given by its path from the repository's root."""
    found, section = [], ""
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            section = tokens[position + 1].content
        if token.type == "fence":
            title = re.search(r'title="(.+?)"', token.info)
            language = token.info.partition(" ")[0]
            found.append(Block(language, title and title[1], token.content, token.map[0], section))
    return found


def run_page(page, folder, environment=None, *, only=lambda block: True):
    """Run the blocks that `only` picks, in `folder`. Gives the namespace and the shell's output."""
    chosen = [block for block in blocks(page) if only(block)]
    assert any(block.language in ("python", "sh") for block in chosen), f"nothing to run in {page}"
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    namespace, printed = {"__name__": "__main__"}, ""
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, path | (environment or {})),
        tempfile.NamedTemporaryFile() as functions,
    ):
        for block in chosen:
            if block.title:
                Path(block.title).write_text(block.code, encoding="utf-8")
            elif block.language == "python":
                # Padded, so that a traceback points at the page's own line.
                source = "\n" * (block.line + 1) + block.code
                exec(compile(source, ROOT / page, "exec"), namespace)
            elif block.language == "sh":
                printed += _run_shell(block, page, functions.name)
    return namespace, printed


def _run_shell(block, page, functions):
    script = f'source "$0"\n{block.code}\ndeclare -f > "$0"'
    command = ["bash", "-euo", "pipefail", "-c", script, functions]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, f"{page}:{block.line + 1}\n{done.stdout}\n{done.stderr}"
    return done.stdout
