"""What every package puts in `share/`: the manual with its examples, a man page, completions and the schema."""

import re
import time
from collections.abc import Iterator

from binary import Binary
from checkout import ROOT, Checkout
from tree import File, Tree, below, gzipped, plain

DOCUMENTS = "doc/morphgrid"
ZSH_COMPLETIONS = "zsh/site-functions/_morphgrid"

# These keep the repository's layout, so that the links between them hold.
FROM_THE_CHECKOUT = (
    *("README.md", "ARCHITECTURE.md", "docs", "examples"),
    *("proto/morphgrid/v1", "deploy/helm", "deploy/monitoring"),
)


def files(checkout: Checkout, binary: Binary) -> Tree:
    tracked = checkout.tracked(*FROM_THE_CHECKOUT, ":(exclude,glob)**/.gitignore")
    documents = {path: File((ROOT / path).read_bytes(), is_program) for path, is_program in tracked.items()}
    generated = {
        "bash-completion/completions/morphgrid": binary.prints("completions", "bash").encode(),
        "fish/vendor_completions.d/morphgrid.fish": binary.prints("completions", "fish").encode(),
        ZSH_COMPLETIONS: binary.prints("completions", "zsh").encode(),
        "morphgrid/campaign.schema.json": binary.prints("schema").encode(),
        "man/man1/morphgrid.1.gz": gzipped(man_page(checkout, binary).encode()),
    }
    return below(DOCUMENTS, documents) | plain(generated)


def man_page(checkout: Checkout, binary: Binary) -> str:
    date = time.strftime("%Y-%m-%d", time.gmtime(checkout.time))
    lines = [f'.TH MORPHGRID 1 {date} "morphgrid {checkout.version}"']
    lines += [".SH NAME", f"morphgrid \\- {checkout.crate['description']}", ".SH DESCRIPTION"]
    for command, text in help_texts(binary):
        lines += [f".SS {' '.join(['morphgrid', *command])}", ".nf", *map(roff, text.splitlines()), ".fi"]
    lines += [".SH SEE ALSO", f"The manual, which begins at share/{DOCUMENTS}/README.md below the same prefix.", ""]
    return "\n".join(lines)


def help_texts(binary: Binary, *command: str) -> Iterator[tuple[tuple[str, ...], str]]:
    text = binary.prints(*command, "--help")
    yield command, text
    listing = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        if name != "help":
            yield from help_texts(binary, *command, name)


def roff(line: str) -> str:
    """Flags and quotes stay as they are typed, and no line passes for a request."""
    escapes = {"\\": "\\e", "-": "\\-", "'": "\\(aq", "`": "\\(ga"}
    return "\\&" + "".join(escapes.get(it, it if it.isascii() else f"\\[u{ord(it):04X}]") for it in line.rstrip())
