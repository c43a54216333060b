"""The command line. A command imports what it needs when it runs, so that planning starts at once."""

import signal
import sys
from collections.abc import Sequence

from ..text.errors import NotModelled, describe
from .output import flush_or_drop, prepare_streams, tell
from .parser import parse
from .stopping import Stopped

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        status: int = options.handler(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except (ValueError, NotModelled, OSError, MemoryError) as error:
        kind = "not modelled" if isinstance(error, NotModelled) else "error"
        tell(f"{kind}: {describe(error) or 'out of memory'}")
        return BAD_INPUT
    except KeyboardInterrupt as stop:
        return 128 + (int(stop.args[0]) if isinstance(stop, Stopped) else signal.SIGINT)
    finally:
        flush_or_drop(sys.stdout)
