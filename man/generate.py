"""Write the man pages and shell completions from the tools' parsers: `make generated`."""

from importlib import import_module
from pathlib import Path

import shtab
from argparse_manpage.manpage import Manpage

from stegotools import __version__
from stegotools.cli import TOOLS
from stegotools.cli.options import KEY_VARIABLE

ROOT = Path(__file__).parent.parent
DATE = "2027-01-02"
PATH_METAVARS = {"INPUT", "FILE", "PATH"}
EXIT_STATUS = "0 if every item succeeded, 1 if some failed, 2 for bad usage."


def verbatim(lines):
    escaped = (line.replace("\\", r"\e").replace("-", r"\-") for line in lines)
    return "\n".join([".nf", *escaped, ".fi"])


def man_page(tool, parser):
    parser.epilog = None
    data = {"project_name": "stegotools", "version": __version__, "date": DATE}
    page = Manpage(parser, data | {"manual_title": "User Commands"})
    page.add_section("examples", "=", verbatim(parser.examples))
    if parser.listing:
        entries = (f".TP\n.B {name}\n{text}" for name, text in parser.listing.items())
        page.add_section("what \\-\\-list shows", "=", "\n".join(entries))
    if "--key-file" in parser.format_help():
        page.add_section("environment", "=", f".TP\n.B {KEY_VARIABLE}\nThe key, if no file has it.")
    found = " 3 if \\-\\-fail\\-on\\-stego finds a stego." if tool == "detect" else ""
    page.add_section("exit status", "=", EXIT_STATUS + found)
    others = (f"steg\\-{other}(1)" for other in TOOLS if other != tool)
    page.add_section("see also", "=", ", ".join(others))
    return str(page)


def completion(tool, parser, shell):
    for action in parser._actions:
        if action.metavar in PATH_METAVARS:
            action.complete = shtab.FILE
    # Without a prefix of its own, one tool would complete another's options.
    return shtab.complete(parser, shell, root_prefix=f"steg_{tool}")


def generated():
    """Return the text of each file, by its path."""
    files = {}
    for tool in TOOLS:
        parser = import_module(f"stegotools.cli.{tool}").parser
        files[ROOT / f"man/steg-{tool}.1"] = man_page(tool, parser())
        files[ROOT / f"completions/bash/steg-{tool}"] = completion(tool, parser(), "bash")
        files[ROOT / f"completions/zsh/_steg-{tool}"] = completion(tool, parser(), "zsh")
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
