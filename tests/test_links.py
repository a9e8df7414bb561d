"""The relative links of the Markdown files lead to files and headings that exist."""

import re
from collections import Counter

from support.commands import ROOT

PAGES = [ROOT / "README.md", *(page for top in ("assets", "docs", "examples") for page in (ROOT / top).rglob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings, with a number after each repetition."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{index}" if index else name for name, count in names.items() for index in range(count)}


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link in relative_links(page)
        if not resolves(page, link)
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_leads_to_every_page_of_the_manual():
    linked = {link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= linked
