"""Finds a symbol's row."""

import re
from functools import cache

from inspector.library_calls import cxx, fortran, libc
from inspector.library_calls.call import LibraryCall

# glibc's headers choose these names for newer standards, and for large files.
_SPELLING = re.compile(r"(__isoc\d\d_)?(.*?)(?:64)?")
_VARIADIC = re.compile(r"(_*)(\w*(?:printf|scanf)(?:_chk)?)")
_MAY_BE_BLAS = re.compile(r"cblas_\w+|i?[sdcz]\w{3,5}_")
_IN_CXX_LIBRARY = re.compile(r"_ZN?K?R?S|_Z[nd]|__[do]")


@cache
def library_call(symbol: str) -> LibraryCall | None:
    """None if the table does not know what it does."""
    spelling = _SPELLING.fullmatch(symbol)
    assert spelling
    standard, name = spelling.groups("")
    if call := libc.CALLS.get(name):
        return call
    if variadic := _VARIADIC.fullmatch(name):
        listed = "v".join(variadic.groups())
        if call := libc.CALLS.get(listed):
            return call._replace(forwards_to=standard + listed)
    if _MAY_BE_BLAS.fullmatch(symbol):
        from inspector.library_calls import blas

        if call := blas.CALLS.get(symbol):
            return call
    patterns = cxx.PATTERNS if _IN_CXX_LIBRARY.match(symbol) else {}
    patterns = fortran.PATTERNS if symbol.startswith(("_gfortran_", "_FortranA")) else patterns
    if matches := [effects for pattern, effects in patterns.items() if re.match(pattern, symbol)]:
        return LibraryCall(tuple(effect for each in matches if each for effect in each.split("; ")))
    return LibraryCall() if re.fullmatch("|".join(libc.WITHOUT_EFFECTS), name) else None
