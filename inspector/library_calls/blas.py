"""BLAS, in Fortran's interface and in C's, and the LAPACK routines from which tiled solvers are built.

A row gives a routine's precisions and name, its parameters as the reference names them, and its effects. In
those, a parameter's name stands for its value in either interface, and the letters are Fortran's.
"""

import re
from collections.abc import Iterator

from inspector.library_calls.call import LibraryCall, declared


def _vector(verb: str, name: str, length: str = "n") -> str:
    return f"{verb}_vector({name}, {length}, inc{name})"


def _matrix(verb: str, name: str, rows: str, columns: str, transposed: str = "") -> str:
    if transposed:
        rows, columns = (f"{transposed} == 'N' ? {a} : {b}" for a, b in ((rows, columns), (columns, rows)))
    return f"{verb}_matrix({name}, {rows}, {columns}, ld{name}, ORDER, 'G', 'N')"


def _triangle(verb: str, name: str, size: str = "n", diagonal: str = "'N'") -> str:
    return f"{verb}_matrix({name}, {size}, {size}, ld{name}, ORDER, uplo, {diagonal})"


_X, _Y, _SETS_X, _SETS_Y = (_vector(verb, name) for verb in ("reads", "writes") for name in "xy")
_PRODUCT = (_vector("reads", "x", "trans == 'N' ? n : m"), _vector("writes", "y", "trans == 'N' ? m : n"))
_SIDE = "side == 'L' ? m : n"
_SETS_C, _PACKED = _matrix("writes", "c", "m", "n"), "_vector(ap, n * (n + 1L) / 2, 1)"
_BAND = "reads_matrix(a, {}, n, lda, 'C', 'G', 'N')"
_RANK_K = (_matrix("reads", "a", "n", "k", "trans"), _triangle("writes", "c"))

_BLAS = {
    "sdcz axpy(n alpha x incx y incy)": (_X, _SETS_Y),
    "sdcz copy(n x incx y incy)": (_X, _SETS_Y),
    "sdcz swap(n x incx y incy)": (_SETS_X, _SETS_Y),
    "sdcz scal(n alpha x incx)": (_SETS_X,),
    "sd rot(n x incx y incy alpha beta)": (_SETS_X, _SETS_Y),
    "sd dot(n x incx y incy) ELEMENT": (_X, _Y),
    "cz dotc|dotu(n x incx y incy) ELEMENT": (_X, _Y),
    "sd nrm2|asum(n x incx) ELEMENT": (_X,),
    "sdcz i*amax(n x incx) long": (_X,),
    "sdcz gemv(trans m n alpha a lda x incx beta y incy)": (_matrix("reads", "a", "m", "n"), *_PRODUCT),
    "sd symv(uplo n alpha a lda x incx beta y incy)": (_triangle("reads", "a"), _X, _SETS_Y),
    "cz hemv(uplo n alpha a lda x incx beta y incy)": (_triangle("reads", "a"), _X, _SETS_Y),
    "sd spmv(uplo n alpha ap x incx beta y incy)": (f"reads{_PACKED}", _X, _SETS_Y),
    "sdcz gbmv(trans m n kl ku alpha a lda x incx beta y incy)": (_BAND.format("kl + ku + 1"), *_PRODUCT),
    "sd sbmv(uplo n k alpha a lda x incx beta y incy)": (_BAND.format("k + 1"), _X, _SETS_Y),
    "sdcz trmv|trsv(uplo trans diag n a lda x incx)": (_triangle("reads", "a", "n", "diag"), _SETS_X),
    "sdcz tpmv|tpsv(uplo trans diag n ap x incx)": (f"reads{_PACKED}", _SETS_X),
    "sdcz tbmv|tbsv(uplo trans diag n k a lda x incx)": (_BAND.format("k + 1"), _SETS_X),
    "sd ger(m n alpha x incx y incy a lda)": (
        _vector("reads", "x", "m"),
        _Y,
        _matrix("writes", "a", "m", "n"),
    ),
    "cz gerc|geru(m n alpha x incx y incy a lda)": (
        _vector("reads", "x", "m"),
        _Y,
        _matrix("writes", "a", "m", "n"),
    ),
    "sd syr(uplo n alpha x incx a lda)": (_X, _triangle("writes", "a")),
    "sd syr2(uplo n alpha x incx y incy a lda)": (_X, _Y, _triangle("writes", "a")),
    "sd spr(uplo n alpha x incx ap)": (_X, f"writes{_PACKED}"),
    "sdcz gemm(transa transb m n k alpha a lda b ldb beta c ldc)": (
        _matrix("reads", "a", "m", "k", "transa"),
        _matrix("reads", "b", "k", "n", "transb"),
        _SETS_C,
    ),
    "sdcz symm(side uplo m n alpha a lda b ldb beta c ldc)": (
        _triangle("reads", "a", _SIDE),
        _matrix("reads", "b", "m", "n"),
        _SETS_C,
    ),
    "cz hemm(side uplo m n alpha a lda b ldb beta c ldc)": (
        _triangle("reads", "a", _SIDE),
        _matrix("reads", "b", "m", "n"),
        _SETS_C,
    ),
    "sdcz syrk(uplo trans n k alpha a lda beta c ldc)": _RANK_K,
    "cz herk(uplo trans n k real_alpha a lda real_beta c ldc)": _RANK_K,
    "sdcz syr2k(uplo trans n k alpha a lda b ldb beta c ldc)": (
        *_RANK_K,
        _matrix("reads", "b", "n", "k", "trans"),
    ),
    "sdcz trmm|trsm(side uplo transa diag m n alpha a lda b ldb)": (
        _triangle("reads", "a", _SIDE, "diag"),
        _matrix("writes", "b", "m", "n"),
    ),
}

_SOLVES, _INFO = _matrix("writes", "b", "n", "nrhs"), "writes_vector(info, 1, 1)"
_LAPACK = {
    "sdcz potrf(uplo n a lda info)": (_triangle("writes", "a"), _INFO),
    "sdcz potrs(uplo n nrhs a lda b ldb info)": (_triangle("reads", "a"), _SOLVES, _INFO),
    "sdcz getrf(m n a lda ipiv info)": (
        _matrix("writes", "a", "m", "n"),
        "writes_vector(ipiv, m < n ? m : n, 1)",
        _INFO,
    ),
    "sdcz getrs(trans n nrhs a lda ipiv b ldb info)": (
        _matrix("reads", "a", "n", "n"),
        "reads_vector(ipiv, n, 1)",
        _SOLVES,
        _INFO,
    ),
    "sdcz gesv(n nrhs a lda ipiv b ldb info)": (
        _matrix("writes", "a", "n", "n"),
        "writes_vector(ipiv, n, 1)",
        _SOLVES,
        _INFO,
    ),
}

_ELEMENTS = {"s": "float", "d": "double", "c": "float _Complex", "z": "double _Complex"}
_LETTERS = ("trans", "transa", "transb", "uplo", "diag", "side")
_ARRAYS = {"x": "", "y": "", "a": "", "b": "", "c": "", "ap": "", "ipiv": "int", "info": "int"}
_ROW = re.compile(r"(\w+) ([\w|*]+)\((.*)\) ?(\w*)")


def _parameter(name: str, element: str, is_c: bool) -> str:
    if name in _ARRAYS:
        return f"{_ARRAYS[name] or element} *{name}"
    if name.endswith(("alpha", "beta")):
        kind = element.split()[0] if name.startswith("real") else element
        return f"{kind} {name}" if is_c and " " not in kind else f"const {kind} *{name}"
    return f"int {name}" if is_c else f"const {'unsigned char' if name in _LETTERS else 'int'} *{name}"


def _declarations(rows: dict[str, tuple[str, ...]], is_c: bool) -> Iterator[tuple[str, str]]:
    letter = "cblas_letter" if is_c else "fortran_letter"
    for row, effects in rows.items():
        precisions, routines, listed, result = _ROW.findall(row)[0]
        names = listed.split()
        has_order = is_c and not {"a", "ap"}.isdisjoint(names)
        values = {name: name if is_c else f"*{name}" for name in names if name not in _ARRAYS}
        values |= {name: f"{letter}({values[name]})" for name in names if name in _LETTERS}
        values["ORDER"] = "cblas_letter(order)" if has_order else "'C'"
        words = re.split(r"(\w+)", "; ".join(effects))
        stated = "".join(f"({values[word]})" if word in values else word for word in words)
        for precision in precisions:
            element = _ELEMENTS[precision]
            parameters = ["int order"] * has_order + [_parameter(name, element, is_c) for name in names]
            # Fortran passes the length of each letter after all else.
            parameters += [f"size_t {name}_length" for name in names if name in _LETTERS and not is_c]
            plain = (
                each.replace("*", precision) if "*" in each else precision + each
                for each in routines.split("|")
            )
            symbols = "|".join(f"cblas_{each}" if is_c else f"{each}_" for each in plain)
            yield f"{result.replace('ELEMENT', element) or 'void'} {symbols}({', '.join(parameters)})", stated


CALLS: dict[str, LibraryCall] = declared(
    dict([*_declarations(_BLAS | _LAPACK, False), *_declarations(_BLAS, True)]), is_often_own=True
)
