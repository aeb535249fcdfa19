"""The model of IR text, against LLVM's own tools."""

import re

import pytest

from inspector.ir.canonical import canonical
from inspector.ir.cut import cut_functions
from inspector.ir.module import parse
from inspector.ir.names import demangle, short_name
from inspector.ir.retarget import retarget
from inspector.model.errors import InputError
from tests.oracles import SAMPLES, run_tool
from tests.passes import generator
from tests.passes.reference import opt
from tests.passes.test_against_opt import front_end


def assembly(ir, *flags):
    return run_tool("llc-22", "-asm-verbose=0", *flags, input=ir).stdout


def instructions_of(text, name):
    body = text.partition(f"\n{name}:\n")[2].partition(".Lfunc_end")[0]
    return [re.sub(r"\.L\w+", ".L", line) for line in body.split("\n") if re.match(r"\t[a-z]", line)]


@pytest.fixture(scope="module")
def corners():
    return front_end("corners.c", "-O0", "-g", "-fopenmp", "--target=x86_64-linux-gnu")


def test_functions_blocks_and_places(corners):
    module = parse(corners)
    assert "\n".join(module.lines) == corners
    function = module.function("choose")
    assert (module.lines[function.first][:6], module.lines[function.last]) == ("define", "}")
    assert module.function_at(function.first + 2) is function
    assert module.function_at(function.last + 1) is None
    assert function.location.file.endswith("programs/corners.c")
    assert module.metadata.files()[0] == function.location.file
    switch = function.blocks[0].instructions[-1]
    assert (switch.opcode, switch.last - switch.first) == ("switch", 3)
    assert module.metadata.place(switch.attachment("dbg")) == (function.location.file, function.location.line)
    assert sorted(function.blocks[0].successors) == sorted(block.label for block in function.blocks[1:4])
    assert f"; preds = {function.blocks[0].label}\n" in "\n".join(
        module.lines[function.first : function.last]
    )


@pytest.mark.parametrize(
    "triple", ["x86_64-linux", "i686-linux", "s390x-linux", "powerpc64-ibm-aix", "armv7-linux"]
)
def test_sizes_of_types_equal_llvms(triple):
    types = [name for name in generator.TYPES if "vscale" not in name] + ["{ i8, i128, double, <3 x i8> }"]
    sizes = (
        f"define i64 @size{n}() {{ %end = getelementptr {name}, ptr null, i32 1 "
        f"%size = ptrtoint ptr %end to i64 ret i64 %size }}"
        for n, name in enumerate(types)
    )
    ir = opt("\n".join([f'target triple = "{triple}"', generator.PRELUDE, *sizes]))
    layout = parse(ir).layout
    printed = re.findall(r"getelementptr (.*), ptr null", ir)
    assert [layout.allocation_size(name) for name in printed] == [
        int(n) for n in re.findall(r"ret i64 (\d+)", opt(ir, "instsimplify"))
    ]
    assert layout.store_size("<vscale x 2 x i32>") is None


@pytest.mark.parametrize("optimiser", ["verify", "default<O2>"])
def test_a_cut_function_compiles_to_the_code_that_it_has_in_the_module(optimiser):
    ir = opt(front_end("corners.c", "-O2", "-g", "-fopenmp"), optimiser)
    whole, module = assembly(ir), parse(ir)
    for function in module.functions:
        if "available_externally" not in function.head:
            cut = cut_functions(module, [function.name])
            assert len(parse(cut).functions) == 1
            assert (
                instructions_of(assembly(cut), function.name) == instructions_of(whole, function.name) != []
            )


def test_cut_cxx_functions_are_valid_and_small():
    module = parse(front_end("library.cpp", "-O0", "-g"))
    for function in module.functions[::150]:
        cut = cut_functions(module, [function.name])
        assert "!dbg" in opt(cut)
        assert len(cut) < len(module.text) / 2


def test_retargeting_names_what_it_leaves_out_and_the_rest_compiles(corners):
    result = retarget(parse(corners), "s390x-linux-gnu")
    assert result.refused == {
        "vectors": "it uses the type x86_fp80, which s390x lacks",
        "sum": "its va_list has the layout of x86_64",
        "bare": "it holds inline assembly for x86_64",
    }
    code = assembly(result.ir)
    assert any("stmg" in line for line in instructions_of(code, "barrier"))
    assert instructions_of(code, "sum") == []


def test_retargeting_to_an_unknown_target_is_refused(corners):
    assert "aarch64" in parse(retarget(parse(corners), "aarch64-linux-gnu").ir).triple
    with pytest.raises(InputError, match="no target named vax-linux"):
        retarget(parse(corners), "vax-linux")


def test_an_abort_in_llvm_becomes_a_message():
    ir = """declare void @llvm.dbg.value(metadata, metadata, metadata)
            define void @f() {
              call void @llvm.dbg.value(metadata !"", metadata !0, metadata !0), !dbg !0
              ret void
            }
            !0 = !{}"""
    with pytest.raises(InputError, match=r"^broken\.ll: LLVM cannot read this IR"):
        canonical(ir, "broken.ll")


def test_cxx_names_read_as_llvm_cxxfilt_prints_them():
    names = [function.name for function in parse(front_end("old_constants.cpp")).callables.values()]
    assert [demangle(name) for name in names] == run_tool("llvm-cxxfilt-22", *names).stdout.splitlines()


def test_rust_and_flang_names():
    assert demangle(parse((SAMPLES / "ir" / "rustc.ll").read_text()).functions[0].name) == "lib::größe"
    legacy = "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE"
    assert demangle(legacy) == "core::ptr::drop_in_place<alloc::string::String>"
    assert demangle("_RNvCs1234_7mycrate3foo") == "mycrate::foo"
    assert demangle("_QMtallyPadd") == "tally::add"
    assert [demangle(name) for name in ("i", "_Zx", "main", "")] == ["i", "_Zx", "main", ""]


def test_the_first_abis_alignment_makes_no_systemz_frame_dynamic():
    source = """void use(void *);
        typedef float four __attribute__((vector_size(16)));
        void abi(int n) { int a[9]; __int128 b; struct { four v; } c; use(a); use(&b); use(&c); }
        void asked(void) { _Alignas(16) long a; use(&a); }"""
    x86 = run_tool(
        "clang-22", "--target=x86_64-linux-gnu", "-S", "-emit-llvm", "-xc", "-", "-o-", input=source
    )
    code = assembly(retarget(parse(x86.stdout), "s390x-linux-gnu").ir)
    realigned = {
        name: any("nill" in line for line in instructions_of(code, name)) for name in ("abi", "asked")
    }
    assert realigned == {"abi": False, "asked": True}


@pytest.mark.parametrize("has_constructor", [False, True])
def test_dropped_constant_expressions_in_initialisers_keep_their_values(has_constructor):
    constructors = (
        "@llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }] "
        "[{ i32, void ()*, i8* } { i32 65535, void ()* @double, i8* null }]"
    )
    old = f"""
@absent = extern_weak global i8
@format = constant [13 x i8] c"%ld;%d %d %s\\00"
@size = constant i64 mul nuw (i64 ptrtoint (i32* getelementptr (i32, i32* null, i32 1) to i64), i64 5) ; why
@table = global <{{ [3 x i8], [2 x i32] }}> <{{ [3 x i8] c"a;\\00",
  [2 x i32] [i32 7, i32 zext (i1 icmp eq (i8* @absent, i8* null) to i32)] }}>, align 1
{constructors * has_constructor}
declare i32 @printf(i8*, ...)
define void @double() {{
  %old = load i32, ptr getelementptr (i8, ptr @table, i64 7), align 1
  %new = shl i32 %old, 1
  store i32 %new, ptr getelementptr (i8, ptr @table, i64 7), align 1
  ret void
}}
define i32 @main() {{
\t%size = load i64, i64* @size
\t%a = load i32, ptr getelementptr (i8, ptr @table, i64 3), align 1
\t%b = load i32, ptr getelementptr (i8, ptr @table, i64 7), align 1
\tcall i32 (i8*, ...) @printf(ptr @format, i64 %size, i32 %a, i32 %b, ptr @table)
\tret i32 zext (i1 icmp ne (i8* @absent, i8* null) to i32)
}}""".replace(",\n  [2", ", [2")
    result = canonical(old)
    assert result.complaints == ""
    assert run_tool("lli-22", input=result.ir).stdout == f"20;7 {1 + has_constructor} a;"


@pytest.mark.parametrize(
    ("symbol", "short"),
    [
        ("main.omp_outlined", "main.omp_outlined"),
        ("_ZN12_GLOBAL__N_116BumpPtrAllocator8allocateEm", "BumpPtrAllocator::allocate"),
        ("_ZNKSt6vectorIiSaIiEE4sizeEv.cold", "std::vector::size.cold"),
        ("_ZSt4sortIPiEvT_S1_", "std::sort"),
        ("_ZlsRSoRK1A", "operator<<"),
        ("_ZZ4mainENK3$_0clEi", "main::$_0::operator()"),
    ],
)
def test_short_names(symbol, short):
    assert short_name(symbol) == short
