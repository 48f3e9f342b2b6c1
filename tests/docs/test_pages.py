"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import node_host
import node_sim
from cross_tools import need_board, need_tool
from node_host.cli.main import build_app, main

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/*.md")]
PAGES = sorted(page for page in PAGES if not page.parent.name.startswith("."))
# Such an example would reach a device or a cluster, so its options are only parsed.
ELSEWHERE = re.compile(r"/dev/|usb:|\bCOM\d|://|--port|--scheduler|\b(flash|record|serve)\b")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    return [(each.info, each.content) for each in tokens(page) if each.info in ("sh", "python")]


def each_of(pages):
    names = [page.relative_to(ROOT).as_posix() for page in pages]
    return pytest.mark.parametrize("page", pages, ids=names)


def write_the_readers_files(script):
    """The pages speak of a log, of new rows, and of a scenario, which a reader would bring."""
    random = np.random.default_rng(0)
    labels = random.random(500) < 0.3
    names = ["door", "hall", *node_sim.load("fusion8").sensors]
    table = np.column_stack([labels, *(random.normal(size=(len(names), 500)) + 2 * labels)])
    for name, width in (("log.csv", 3), ("room.csv", 3), ("new.csv", None)):
        header = ",".join(["label", *names][:width])
        np.savetxt(name, table[:, :width], "%.4g", ",", header=header, comments="")
    if "log.toml" in script and "init log" not in script:
        assert main(["init", "log.csv"]) == 0
    if "init mine" not in script:
        laws = 'h0 = { dist = "norm" }\nh1 = { dist = "norm", loc = 1 }\n'
        Path("mine.toml").write_text(f'[data]\nprior_h1 = 0.5\n[nodes."probe 1.5"]\n{laws}')


def need_what_it_names(text):
    if "emulate" in text or "build" in text:
        for name in node_host.board_names():
            if name in text:
                need_board(name)
    if "verify_export" in text or "node-sim export" in text:
        need_tool("cc")


def run_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program != "node-sim":
            continue
        if ELSEWHERE.search(" ".join(arguments)):
            build_app(arguments).parse_args(arguments, exit_on_error=False)
        else:
            assert main(arguments) == 0, line


@each_of([page for page in PAGES if examples(page) and page.name != "tutorial.md"])
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    """A page's commands share one folder, and its Python another."""
    blocks, variables = examples(page), {}
    for language, text in blocks:
        folder = tmp_path / language
        is_first = not folder.exists()
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        if is_first:
            write_the_readers_files("".join(text for kind, text in blocks if kind == language))
        need_what_it_names(text)
        if language == "sh":
            run_commands(text)
            continue
        code = compile(text, page.name, "exec")
        if not ELSEWHERE.search(text):
            exec(code, variables)


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[at + 1] for at, each in enumerate(parsed) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", each.content.lower()).replace(" ", "-") for each in headings}


def local_links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for target in filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@each_of(PAGES)
def test_links_lead_to_files_and_headings(page):
    broken = [
        (target.name, anchor)
        for target, anchor in local_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {page for page, _ in local_links(ROOT / "README.md")}


@pytest.mark.parametrize("package", [node_sim, node_host])
def test_every_public_name_is_in_the_manual_and_has_a_docstring(package):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in package.__all__:
        assert re.search(rf"[`.]{name}[`(]", page), name
        assert getattr(package, name).__doc__, name
