"""What is known of the flags in a compilation database. Any other is left out, and reported."""

import re

_LANGUAGE = """
    exceptions cxx-exceptions non-call-exceptions rtti common wrapv wrapv-pointer trapv strict-aliasing
    strict-overflow strict-enums delete-null-pointer-checks builtin builtin-\\w+ freestanding hosted asm
    (?:un)?signed-char (?:un)?signed-bitfields short-enums short-wchar pack-struct(?:=\\d+)? permissive
    ms-extensions declspec gnu89-inline gnu-keywords operator-names dollars-in-identifiers char8_t coroutines
    threadsafe-statics sized-deallocation aligned-new(?:=\\d+)? aligned-allocation elide-constructors
    access-control check-new use-cxa-atexit implicit-templates lax-vector-conversions enable-matrix
    (?:template|constexpr|bracket)-(?:depth|steps)[=-]\\d+ (?:exec|input)-charset=[\\w-]+
    trivial-auto-var-init=\\w+ strict-flex-arrays(?:=\\d)? finite-loops macro-prefix-map=.*=.* openmp-simd
    openmp-version=\\d+ openmp-extensions noopenmp-use-tls
"""
_FLOATING_POINT = """
    fast-math math-errno finite-math-only unsafe-math-optimizations associative-math reciprocal-math
    signed-zeros trapping-math rounding-math signaling-nans honor-(?:nans|infinities) approx-func float-store
    cx-(?:limited-range|fortran-rules) single-precision-constant
    (?:fp-contract|fp-model|excess-precision)=\\w+
"""
_CODE = """
    inline inline-functions omit-frame-pointer optimize-sibling-calls unroll-loops
    (?:tree-)?(?:slp-)?vectorize stack-protector(?:-strong|-all)? stack-clash-protection jump-tables
"""
_FORTRAN = """
    (?:free|fixed)-form (?:free|fixed)-line-length-\\w+ default-(?:real|double|integer)-\\d+
    (?:real|integer)-\\d+-(?:real|integer)-\\d+ allow-(?:argument-mismatch|invalid-boz) implicit-none
    recursive automatic max-stack-var-size=\\d+ stack-arrays init-[a-z-]+(?:=[\\w-]+)? convert=[\\w-]+
    record-marker=\\d backslash cray-pointer dollar-ok dec(?:-[a-z-]+)? (?:second-)?underscoring f2c
    range-check sign-zero protect-parens realloc-lhs d-lines-as-\\w+ all-intrinsics module-private
    align-commons bounds-check (?:check|fpe-trap|fpe-summary)=[\\w,-]+ coarray=(?:none|single)
    max-array-constructor=\\d+
"""
_X86_AND_SYSTEMZ = """
    s?sse[\\d.a]* avx[\\w.-]* amx-\\w+ fma4? f16c bmi2? popcnt lzcnt movbe cx16 adx v?aes v?pclmul(?:qdq)? sha
    gfni crc32 mmx rdrnd rdseed rtm xsave\\w* prfchw ms-bitfields red-zone omit-leaf-frame-pointer
    long-double-\\d+ backchain packed-stack (?:soft|hard)-float vx zvector htm
"""
_DIAGNOSTICS_AND_OUTPUT = """
    diagnostics-.* color-diagnostics ansi-escape-codes message-length=.* (?:max-errors|error-limit)=.* show-.*
    \\w+-backtrace-limit=.* backtrace debug-.* standalone-debug limit-debug-info var-tracking.* ident
    eliminate-unused-debug-types record-gcc-switches random-seed=.* stack-usage time-(?:trace|report).* pch-.*
"""
_LINKING = """
    pic PIC pie PIE plt lto(?:[=-].*)? fat-lto-objects use-linker-plugin use-ld=.* (?:function|data)-sections
    visibility[=-].* semantic-interposition (?:asynchronous-)?unwind-tables cf-protection(?:=.*)? addrsig
"""


def _either(*tables: str) -> str:
    return f"(?:no-)?(?:{'|'.join(' '.join(tables).split())})"


# These change the code. None can name a program, a plugin, or a file to write.
KEPT = re.compile(
    r"-std=[\w+:]+|-(?:ansi|pthread|cpp|nocpp|trigraphs|undef|fno-openmp)"
    f"|-f{_either(_LANGUAGE, _FLOATING_POINT, _CODE, _FORTRAN)}"
)
KEPT_FOR_ITS_TARGET = re.compile(
    rf"-m(?:arch|tune|cpu|fpmath|prefer-vector-width|cmodel)=[\w.,+-]+|-m{_either(_X86_AND_SYSTEMZ)}"
)
# These leave the program's meaning as it is, or ask for what every build here has.
IMMATERIAL = re.compile(
    r"-W(?!a,).*|-Wa,--noexecstack|-g(?:\d|gdb\d?|dwarf.*|line-.*|split-dwarf|z.*|(?:no-)?(?:column|record).*)?"
    r"|-M[DFGJMPQT]*|-[cSowvlL]|-(?:pipe|pedantic.*|Qunused-arguments|m64|mzarch|module|emit-pch|R.*)"
    r"|-(?:Xlinker|shared|static.*|rdynamic|(?:no-)?pie|no-canonical-prefixes|dependency-file)|--"
    r"|--serialize-diagnostics|-(?:fopenmp(?:=\w+)?|[qf]i?openmp|mp)"
    f"|-f{_either(_DIAGNOSTICS_AND_OUTPUT, _LINKING)}"
)
