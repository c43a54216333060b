"""The command line. A command imports what it needs when it runs, so that planning starts at once."""

import os
import sys
from collections.abc import Sequence

from ..text.display import printable
from ..text.errors import NotModelled, describe
from .parser import parse

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        status: int = options.handler(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, NotModelled, OSError, MemoryError) as error:
        kind = "not modelled" if isinstance(error, NotModelled) else "error"
        print(f"opsbook: {kind}: {printable(describe(error) or 'out of memory')}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130
