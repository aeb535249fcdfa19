"""`python -m tests.benchmarks [NAME...]` prints the tables of docs/performance.md."""

import importlib
import sys
from pathlib import Path


def main(names):
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [path.stem for path in modules if "\ndef measure(" in path.read_text()]
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    for name in names or known:
        print(f"\n### {name}\n\n| Measure | IR Inspector | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for figure in importlib.import_module(f"tests.benchmarks.{name}").measure():
            print(figure.row(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
