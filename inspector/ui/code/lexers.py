"""Pygments lexers for IR and assembly. Each can start at any line."""

from functools import cache
from pathlib import PurePath
from typing import ClassVar

from pygments.lexer import Lexer, RegexLexer, inherit
from pygments.lexers import get_lexer_by_name
from pygments.lexers.asm import LlvmLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from inspector.ir.triples import architecture

_STRING = r'"[^"\n]*"?'
_IR_NAME = rf"(?:[-\w.$\\]+|{_STRING})"
_SYMBOL = r"[A-Za-z_.$\x80-\U0010ffff][\w.$]*"
_SOURCE_LEXERS = {
    "c": ".c .h .i",
    "cpp": ".cc .cpp .cxx .c++ .hh .hpp .hxx .ii .tcc .inc",
    "fortran": ".f90 .f95 .f03 .f08",
    "fortranfixed": ".f .for .f77",
    "rust": ".rs",
}


class IrLexer(LlvmLexer):
    """Adds debug records and metadata fields. Each release has new keywords, so any bare word is one."""

    tokens: ClassVar = {
        "root": [
            (r"[ \t]+", Whitespace),
            (r";.*", Comment),
            (rf"%{_IR_NAME}", Name.Variable),
            (rf"[@$]{_IR_NAME}", Name.Function),
            (r"#dbg_\w+|![A-Za-z_][-\w.]*|[!#^]\d+", Name.Decorator),
            (rf"^{_IR_NAME}:", Name.Label),
            (r"\w+:", Name.Attribute),
            (rf"c?{_STRING}", String),
            (
                r"(?:DW|DI|CSK)_\w+|DI(?:SP)?Flag\w+|(?:true|false|null|undef|poison|zeroinitializer)\b",
                Name.Constant,
            ),
            (
                r"(?:i\d+|ptr|void|half|bfloat|float|double|fp128|x86_fp80|ppc_fp128|label|metadata|token)\b",
                Keyword.Type,
            ),
            (r"x\b", Punctuation),
            (r"[usf]0x[0-9A-Fa-f]+", Number),
            (r"[A-Za-z_][-\w.]*", Keyword),
            (r"\.\.\.|[|:+]", Punctuation),
            inherit,
            (r".", Text),
        ]
    }


def _assembly_rules(register: str, comment: str) -> dict[str, list[tuple[object, ...]]]:
    return {
        "root": [
            (r"\s+", Whitespace),
            (rf"(?:{comment}).*|/\*.*?\*/", Comment),
            (rf"(?:{_SYMBOL}|\d+|{_STRING}):", Name.Label),
            (r"\.[\w.]+", Name.Decorator, "operands"),
            (r"(?:lock|rep\w*|notrack|data16)(?=[ \t]+\w)", Keyword),
            (r"[\w.]+", Keyword, "operands"),
            (r".", Text),
        ],
        "operands": [
            (r"[\n;]", Whitespace, "#pop"),
            (r"[ \t]+", Whitespace),
            (rf"(?:{comment}).*|/\*.*?\*/", Comment),
            (register, Name.Variable),
            (r'"(?:[^"\\\n]|\\.)*"?', String),
            (r"[$#]?-?(?:0x[0-9A-Fa-f]+|\d[\w.]*)", Number),
            (r"@\w+|:\w+:", Name.Decorator),
            (_SYMBOL, Name.Function),
            (r"[-+*/]", Operator),
            (r".", Punctuation),
        ],
    }


class S390xLexer(RegexLexer):
    """GNU syntax for z/Architecture: general, floating-point, vector, access and control registers."""

    name = "s390x"
    tokens = _assembly_rules(r"%(?:[rfac](?:1[0-5]|\d)|v(?:[12]\d|3[01]|\d))\b", "#")


class AssemblyLexer(RegexLexer):
    """GNU syntax for x86 and AArch64, and near enough for the other targets."""

    name = "GNU assembly"
    tokens = _assembly_rules(r"%\w+|(?:[xwvqdshbr]\d\d?(?:\.\w+)?|[xw]zr|sp|lr)\b", r"#(?![-\d:])|//")


@cache
def ir_lexer() -> Lexer:
    return IrLexer()


@cache
def assembly_lexer(triple: str) -> Lexer:
    return S390xLexer() if architecture(triple) == "s390x" else AssemblyLexer()


def lexer_for(path: str) -> Lexer | None:
    """By the file's suffix. The C++ library's headers have none."""
    suffix = PurePath(path).suffix.lower() or ".hpp" * ("/c++/" in path or "/libcxx/" in path)
    if suffix in (".ll", ".s"):
        return ir_lexer() if suffix == ".ll" else assembly_lexer("")
    return next(
        (get_lexer_by_name(name) for name, known in _SOURCE_LEXERS.items() if suffix in known.split()), None
    )
