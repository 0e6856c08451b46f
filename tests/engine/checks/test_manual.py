import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_manual_lists_every_finding_of_a_report_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "foldwise/engine").rglob("*.py"))
    raised = set(re.findall(r'\b(?:warning|info)\(\s*"(\w+)"', source))
    assert not re.search(r"\b(?:warning|info)\(\s*[a-z]", source), "Spell each code out."
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/checks.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(raised)
