"""Seeded random IR that is valid, and crowded with the cases on which the passes' rules turn."""

from random import Random

TRIPLES = [
    *("x86_64-unknown-linux-gnu", "s390x-unknown-linux-gnu", "aarch64-unknown-linux-gnu"),
    *("riscv64-unknown-linux-gnu", "i686-unknown-linux-gnu", "powerpc64-ibm-aix", ""),
]
PRELUDE = """
%pair = type { i8, i32 }
%"päir two" = type <{ i8, i32, i16, i8 }>
@plain = global [64 x i8] zeroinitializer
@"quoted, (odd)" = global [64 x i8] zeroinitializer
@fixed = constant [64 x i8] zeroinitializer
@other_name = alias i8, ptr @fixed
@profile = global [64 x i8] zeroinitializer, section "__llvm_prf_cnts"
@far = addrspace(1) global [64 x i8] zeroinitializer
declare void @unknown(ptr)
declare void @quiet(ptr) nounwind
declare void @borrows(ptr captures(none))
declare void @compares(ptr captures(address))
declare void @reads(ptr) nounwind willreturn memory(read)
declare void @reads_long(ptr) nounwind memory(argmem: read)
declare ptr @passes_on(ptr returned)
declare ptr @only_returns(ptr captures(ret: address, provenance))
declare ptr @really_passes_on(ptr returned captures(ret: address, provenance)) nounwind
declare void @copies(ptr byval(i64))
declare void @many(i32, ...)
declare double @sqrt(double)
declare i32 @strcmp(ptr captures(none), ptr captures(none))
declare ptr @same_type(ptr, i1, i32)
declare i32 @personality(...)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.inline.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.assume(i1)
declare ptr @llvm.launder.invariant.group.p0(ptr)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
!0 = !{!"root"}
!1 = !{!"vtable pointer", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"int", !0, i64 0}
!4 = !{!3, !3, i64 0}
!5 = !{}
!6 = !{!"address"}
"""
PARAMETERS = "ptr %argument, i1 %flag, i32 %number"
GLOBALS = [
    *("@plain", '@"quoted, (odd)"', "@fixed", "@other_name", "@profile", "%argument"),
    *("getelementptr inbounds (i8, ptr @fixed, i64 8)", "getelementptr inbounds (i8, ptr @profile, i64 8)"),
    *("getelementptr (i8, ptr @profile, i64 16)", "addrspacecast (ptr addrspace(1) @far to ptr)"),
]
TYPES = [
    *("i1", "i8", "i16", "i24", "i32", "i64", "i128", "i256", "float", "double", "x86_fp80", "half", "ptr"),
    *("<4 x float>", "<3 x i32>", "<8 x i1>", "<2 x ptr>", "<vscale x 2 x i32>", "[2 x i16]", "[0 x i8]"),
    *("%pair", '%"päir two"', "{ i32, i64 }", "{ i8, { i16, i8 }, i8 }", "ptr addrspace(1)"),
]
CALLS = [
    *(
        f"call void @{name}(ptr {{p}})"
        for name in ["unknown", "quiet", "borrows", "compares", "reads", "reads_long"]
    ),
    *("call void @unknown(ptr captures(none) {p}) nounwind", "call void @copies(ptr byval(i64) {p})"),
    *(
        "call void (i32, ...) @many(i32 1, ptr {p})",
        "call void {q}(ptr null)",
        "tail call void @unknown(ptr null)",
    ),
    *("call void @unknown(ptr null), !nosanitize !5", 'call void asm sideeffect "nop, !x", "r"(ptr {p})'),
    *('call void @unknown(ptr null) [ "deopt"(ptr {p}) ]', 'call void @quiet(ptr null) [ "other"(ptr {p}) ]'),
    'call void @llvm.assume(i1 true) [ "align"(ptr {p}, i64 8) ]',
    *("{r} = call fast double @sqrt(double 2.0)", "{r} = call i32 @strcmp(ptr {p}, ptr {q})"),
    "call void @llvm.memcpy.p0.p0.i64(ptr align 4 {p}, ptr {q}, i64 24, i1 {volatile})",
    "call void @llvm.memcpy.inline.p0.p0.i32(ptr {p}, ptr {q}, i32 8, i1 false)",
    "call void @llvm.memmove.p0.p0.i32(ptr {p}, ptr {q}, i32 %number, i1 false)",
    "call void @llvm.memset.p0.i64(ptr {p}, i8 -1, i64 16, i1 {volatile})",
]
OTHER_USES = [
    *("{r} = icmp eq ptr {p}, null", "{r} = icmp ult ptr {q}, {p}", "{r} = ptrtoint ptr {p} to i64"),
    *(
        "{r} = insertvalue {{ ptr }} poison, ptr {p}, 0",
        "{r} = va_arg ptr {p}, i32",
        "store ptr {p}, ptr {q}",
    ),
    *("store ptr {p}, ptr {q}, !captures !6", "{r} = freeze ptr {p}"),
    "{r} = getelementptr i8, ptr {p}, <2 x i64> zeroinitializer",
]
NEW_POINTERS = [
    *("getelementptr inbounds i8, ptr {p}, i64 4", "getelementptr %pair, ptr {p}, i32 %number, i32 1"),
    *("select i1 %flag, ptr {p}, ptr {q}", "load ptr, ptr {p}, !tbaa !2", "load ptr, ptr {p}"),
    *(
        "call ptr @passes_on(ptr {p})",
        "call ptr @only_returns(ptr {p})",
        "call ptr @really_passes_on(ptr {p})",
    ),
    *("call ptr @llvm.launder.invariant.group.p0(ptr {p})", "bitcast ptr {p} to ptr"),
]
ATTRIBUTES = [
    *["sanitize_thread"] * 6,
    *["sanitize_thread nounwind"] * 3,
    *("", '"sanitize_thread_no_checking_at_run_time"', "sanitize_thread disable_sanitizer_instrumentation"),
]
HOOKS = [
    "mcount",
    "\\01_mcount",
    ".mcount",
    "__mcount",
    "__cyg_profile_func_enter_bare",
    "__cyg_profile_func_enter",
]


def module(seed, functions=25):
    random = Random(seed)
    triple = random.choice(TRIPLES)
    bodies = [_Function(random, number).text() for number in range(functions)]
    return (f'target triple = "{triple}"' if triple else "") + PRELUDE + "\n".join(bodies)


class _Function:
    def __init__(self, random, number):
        self.random, self.number, self.names, self.lines = random, number, 0, []

    def fresh(self):
        self.names += 1
        return self.random.choice(["%v{}", '%"v {}"', "%tsan.{}"]).format(self.names)

    def text(self):
        random = self.random
        count = random.randint(1, 5)
        successors = [
            [random.randrange(1, count) for _ in range(random.choice([0, 1, 2, 3]))] if count > 1 else []
            for _ in range(count)
        ]
        allocas = [f"%a{n}" for n in range(random.randint(1, 6))]
        self.lines += [f"{name} = alloca [64 x i8]" for name in allocas]
        if random.random() < 0.1:  # around the number of uses at which LLVM gives up
            self.lines += [f"{self.fresh()} = load i8, ptr %a0" for _ in range(random.randint(95, 102))]
        pads = []
        for block, targets in enumerate(successors):
            pointers = [*allocas, *random.sample(GLOBALS, 2)]
            if block:
                self.lines.append(f"b{block}:")
                sources = [n for n, others in enumerate(successors) for target in others if target == block]
                chosen = {n: random.choice(allocas[:2]) for n in sources}
                if sources:
                    pointers.append(self.fresh())
                    incoming = ", ".join(f"[ {chosen[n]}, %{f'b{n}' if n else 0} ]" for n in sources)
                    self.lines.append(f"{pointers[-1]} = phi ptr {incoming}")
            for _ in range(random.randint(0, 9)):
                self.instruction(pointers)
            pads += self.terminator(block, targets)
        attributes = random.choice(ATTRIBUTES)
        for phase in ("", "-inlined"):
            if random.random() < 0.2:
                attributes += f' "instrument-function-entry{phase}"="{random.choice(HOOKS)}"'
            if random.random() < 0.2:
                attributes += f' "instrument-function-exit{phase}"="__cyg_profile_func_exit"'
        linkage = random.choice(["", "", "", "internal", "available_externally"])
        personality = "personality ptr @personality" * bool(pads)
        header = f"define {linkage} ptr @f{self.number}({PARAMETERS}) {attributes} {personality} {{"
        return "\n".join([header, *self.lines, *pads, "}"])

    def instruction(self, pointers):
        random = self.random
        p, q, result = random.choice(pointers[-4:] + pointers), random.choice(pointers), self.fresh()
        words = {"p": p, "q": q, "r": result, "volatile": random.choice(["false"] * 4 + ["true"])}
        kind = random.choices(["access", "atomic", "pointer", "call", "other"], [12, 2, 4, 3, 1])[0]
        if kind == "pointer":
            self.lines.append(f"{result} = " + random.choice(NEW_POINTERS).format(**words))
            pointers.append(result)
        elif kind in ("call", "other"):
            self.lines.append(random.choice(CALLS if kind == "call" else OTHER_USES).format(**words))
        else:
            self.lines += self.access(p, result) if kind == "access" else [self.atomic(p, result)]

    def access(self, pointer, result):
        random = self.random
        value_type, volatile = random.choice(TYPES), "volatile " * (random.random() < 0.08)
        tags = ["", "", "", ", !tbaa !4", ", !nosanitize !5"] + [", !tbaa !2"] * 3 * (
            value_type in ("ptr", "<2 x ptr>")
        )
        rest = random.choice(["", ", align 1", ", align 2", ", align 4", ", align 8"]) + random.choice(tags)
        address = "ptr addrspace(1) @far" if random.random() < 0.03 else f"ptr {pointer}"
        load = f"{result} = load {volatile}{value_type}, {address}{rest}"
        store = f"store {volatile}{value_type} zeroinitializer, {address}{rest}"
        return random.choice([[load], [store], [load, store]])

    def atomic(self, pointer, result):
        random = self.random
        scope = random.choice(["", "", 'syncscope("singlethread")', 'syncscope("agent")'])
        value_type = random.choice(["i8", "i16", "i32", "i64", "i128", "i256", "ptr", "float"])
        integer = value_type if value_type[0] == "i" else "i32"
        exchanged = "ptr" if value_type == "float" else value_type
        order = random.choice(["monotonic", "acquire", "release", "acq_rel", "seq_cst"])
        operation = random.choice(["add", "sub", "and", "or", "xor", "nand", "max", "uinc_wrap"])
        load_order = random.choice(["unordered", "acquire"])
        swap = f"{exchanged} undef, {exchanged} zeroinitializer"
        stored = pointer if value_type == "ptr" else "zeroinitializer"
        return random.choice(
            [
                f"{result} = load atomic {value_type}, ptr {pointer} {scope} {load_order}, align 32",
                f"store atomic volatile {value_type} {stored}, ptr {pointer} {scope} release, align 32",
                f"{result} = atomicrmw {operation} ptr {pointer}, {integer} 1 {scope} {order}",
                f"{result} = atomicrmw xchg ptr {pointer}, {value_type} {stored} {scope} {order}",
                f"{result} = atomicrmw fadd ptr {pointer}, float 1.0 {order}",
                f"{result} = cmpxchg weak ptr {pointer}, {swap} {scope} {order} acquire",
                f"fence {scope} {random.choice(['acquire', 'seq_cst'])}",
            ]
        )

    def terminator(self, block, targets):
        """Returns the lines of a landing pad, if it needs one."""
        labels, random = [f"label %b{target}" for target in targets], self.random
        if len(labels) == 1 and random.random() < 0.4:
            self.lines.append(f"invoke void @borrows(ptr %a0) to {labels[0]} unwind label %pad{block}")
            return [
                f"pad{block}:",
                f"%e{block} = landingpad {{ ptr, i32 }} cleanup",
                f"resume {{ ptr, i32 }} %e{block}",
            ]
        tail_call = f"%t{block} = musttail call ptr @same_type(ptr null, i1 true, i32 0)\nret ptr %t{block}"
        forms = [
            random.choice(["ret ptr null", "ret ptr null", "ret ptr %a0", "unreachable", tail_call]),
            "br {}",
            "br i1 %flag, {}, {}",
            "switch i32 %number, {} [ i32 1, {} i32 2, {} ]",
        ]
        self.lines.append(forms[len(labels)].format(*labels))
        return []
