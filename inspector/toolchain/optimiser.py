"""Parts of Clang's optimiser, as flags.

Clang takes no list of passes to run, but it can be told which of its own to skip.
"""

from collections.abc import Callable

Optimise = Callable[[str, tuple[str, ...]], str]  # takes IR, and one of the parts below

# What takes time in the -O1 pipeline. A pass that is not named here always runs.
_SKIPPABLE = """
    adce aggressive-instcombine alignment-from-assumptions bdce called-value-propagation
    constraint-elimination correlated-propagation deadargelim declare-to-assign dse early-cse float2int
    function-attrs globalopt indvars infer-alignment inline instcombine instsimplify ipsccp
    libcalls-shrinkwrap licm loop-deletion loop-distribute loop-idiom loop-instsimplify loop-load-elim
    loop-rotate loop-simplifycfg loop-sink loop-unroll loop-unroll-full loop-vectorize memcpyopt openmp-opt
    openmp-opt-cgscc reassociate sccp simple-loop-unswitch simplifycfg sroa tailcallelim vector-combine
""".split()  # noqa: SIM905


def _only(*passes: str) -> tuple[str, ...]:
    skipped = ",".join(name for name in _SKIPPABLE if name not in passes)
    return ("-O1", "-fvectorize", "-mllvm", f"-opt-disable={skipped}")


# Each probe counts as a store when LLVM looks for what a loop leaves unchanged, and it soon gives up.
WHOLE = ("-mllvm", "-memssa-check-limit=2000", "-mllvm", "-licm-mssa-optimization-cap=1000")
# Enough to show which pointers leave a function.
INLINING = _only("sroa", "early-cse", "simplifycfg", "inline", "function-attrs")
# For code that was optimised and then edited: new variables become registers, and freed loops are sped up.
TIDYING = (
    *_only("sroa", "instcombine", "simplifycfg", "loop-rotate", "loop-unroll-full", "loop-vectorize"),
    "-funroll-loops",
    "-fslp-vectorize",
)
