"""The `predstate` command."""

import signal
import sys

from predstate import _core


def main() -> None:
    # Python would hear Ctrl-C only after the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.run(sys.argv))


if __name__ == "__main__":
    main()
