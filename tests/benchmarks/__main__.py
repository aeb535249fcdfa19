"""`python -m tests.benchmarks [NAME...] [-- PROGRAM...]` prints the tables of docs/performance.md."""

import importlib
import subprocess
import sys
from pathlib import Path


def main(words):
    end = words.index("--") if "--" in words else len(words)
    names, programs = words[:end], words[end + 1 :]
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [path.stem for path in modules if "\ndef measure(" in path.read_text()]
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    if len(names) != 1:  # each in a process of its own, free of the others' heaps and windows
        for name in names or known:
            subprocess.run([sys.executable, "-m", "tests.benchmarks", name], check=True)
        return
    print(f"\n### {names[0]}\n\n| Measure | IR Inspector | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for figure in importlib.import_module(f"tests.benchmarks.{names[0]}").measure(*programs):
        print(figure.row(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
