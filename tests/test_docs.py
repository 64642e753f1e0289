"""Every Python block of the manual runs, and every link within it leads to a file."""

import re
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def python_blocks(text):
    """Each block, padded so that a traceback gives its line on the page."""
    for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1])


def test_blocks_are_found_with_their_lines():
    text = "```sh\nls\n```\n```python\na = 1\n```\n- item\n  ```python\n  b = a\n  ```\n"
    assert list(python_blocks(text)) == ["\n" * 4 + "a = 1\n", "\n" * 8 + "b = a\n"]


@each_page
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, variables = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = list(python_blocks(text))
    assert len(blocks) == len(re.findall(r"^[ >]*```py", text, re.MULTILINE)), "a block would be passed over"
    try:
        for block in blocks:
            exec(compile(block, str(page), "exec"), variables)
    finally:
        plt.close("all")


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
