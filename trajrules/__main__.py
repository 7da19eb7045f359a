"""The ``trajrules`` program."""

import gc
import sys


def run() -> None:
    # Start-up makes many objects that all stay, and collecting among them is wasted time.
    gc.set_threshold(50_000)
    try:
        from trajrules.cli import main

        main(prog_name="trajrules")
    except Exception:  # such as a broken install. Python's own status, 1, would say "a run failed"
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
    finally:
        gc.freeze()  # the same goes for the collection at exit


if __name__ == "__main__":
    run()
