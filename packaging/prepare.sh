# Shared by `run` and `test`, which set $root. Once all is in place, no Python is started here.
python=$root/.venv/bin/python

# A stamp holds what was installed, and from where, so a changed or moved checkout is set up again.
stamp() {
    echo "$root"
    cat "$root/pyproject.toml"
}

is_stamped() {
    [ -x "$python" ] && [ -f "$root/.venv/$1.stamp" ] && [ "$(stamp)" = "$(cat "$root/.venv/$1.stamp")" ]
}

find_python() {
    for candidate in python3 python3.13 python3.12 python3.11 python3.14 python; do
        candidate=${PYTHON:-$candidate}
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "IR Inspector needs Python 3.11 or later. Install it, or name one in PYTHON." >&2
    exit 2
}

# Standard input and output are left to the command that follows.
prepare_python() {
    if ! is_stamped test && ! is_stamped "$1"; then
        base=$(find_python)
        "$base" "$root/packaging/prepare.py" "$1" </dev/null >&2
        stamp >"$root/.venv/$1.stamp"
    fi
}

# Without a library for X11 the window may still open on Wayland, and the tests need neither.
prepare_qt() {
    if ! is_stamped qt && "$python" "$root/packaging/prepare.py" qt </dev/null >&2; then
        stamp >"$root/.venv/qt.stamp"
    fi
}
