"""Cuts functions out of a module, as a small module that compiles alone."""

import re
from collections.abc import Iterable

from inspector.ir.module import Function, Module, Variable
from inspector.ir.syntax import NAME, split_operands, split_type

_REFERENCE = re.compile(rf'[%@]{NAME}|[#!]\d+|"[^"]*"')
_BLOCK_ADDRESS = re.compile(rf"blockaddress\((@{NAME}), ")
_COMDAT = re.compile(rf",? comdat(?:\(\${NAME}\))?(?=[ ,]|$)")
_LOCAL_LINKAGE = re.compile(r"\b(?:private|internal) ")
_DEFINING_LINKAGE = re.compile(
    r"\b(?:available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common|appending) "
)
UNIT_LISTS = re.compile(r", (?:enums|retainedTypes|globals|imports|macros): !\d+")
_MODULE_FLAGS = re.compile(r"\n(!llvm\.module\.flags = .*)")
_SETTINGS = re.compile(r"\n((?:source_filename|target) .*)")
_VARIABLE_ATTACHMENTS = re.compile(r"(?:, !\w+ !\d+)+(?=(?: #\d+)?$)")


def cut_functions(module: Module, names: Iterable[str]) -> str:
    """The functions get the code that they get in the whole module; other functions become declarations.

    Whatever the code does not depend on is left out, so the cost follows the functions and not the module.
    Raises `KeyError` for a name that the module does not define.
    """
    cut = _Cut(module)
    for name in names:
        function = module.function(name)
        if function is None or not function.is_definition:
            raise KeyError(name)
        cut.define(function)
    return cut.text()


def declaration_of(function: Function) -> str:
    if not function.is_definition:
        return function.header
    head = _DEFINING_LINKAGE.sub("", _LOCAL_LINKAGE.sub("dso_local ", function.head))
    return (
        f"declare {head}{function.reference}({function.parameter_text}) {function.attribute_group}".rstrip()
    )


class _Cut:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._entities: dict[str, str] = {}  # text by reference
        self._unread = _MODULE_FLAGS.findall(module.outside_functions)
        self._settings = [*_SETTINGS.findall(module.outside_functions), *self._unread]

    def define(self, function: Function) -> None:
        # Nothing is emitted for an available_externally body.
        header = _COMDAT.sub("", function.header).replace("define available_externally ", "define ", 1)
        body = self._module.lines[function.first + 1 : function.last + 1]
        self._add(function.reference, "\n".join([header, *(line for line in body if not _is_comment(line))]))

    def text(self) -> str:
        while self._unread:
            text = self._unread.pop()
            for owner in _BLOCK_ADDRESS.findall(text):
                if not self._entities.get(owner, "").startswith("define"):
                    self.define(self._module.callables[owner])
            for reference in dict.fromkeys(_REFERENCE.findall(text)):
                if reference not in self._entities and (entity := self._entity(reference)):
                    self._add(reference, entity)
        units = [node for node, text in self._entities.items() if " = distinct !DICompileUnit(" in text]
        unit_list = [f"!llvm.dbg.cu = !{{{', '.join(units)}}}"] if units else []
        entities = sorted(self._entities.items(), key=lambda item: self._rank(item[0]))
        return "\n".join([*self._settings, *unit_list, *(text for _, text in entities), ""])

    def _rank(self, reference: str) -> tuple[int, bool, int]:
        """LLVM's own order: its parser needs types first, variables before functions, and rising numbers."""
        number = int(reference[1:]) if reference[1:].isdecimal() else -1
        return "%@#!".index(reference[0]), reference in self._module.callables, number

    def _add(self, reference: str, text: str) -> None:
        self._entities[reference] = text
        self._unread.append(text)

    def _entity(self, reference: str) -> str | None:
        module = self._module
        match reference[0]:
            case "!" if node := module.metadata.nodes.get(reference):
                return f"{reference} = {UNIT_LISTS.sub('', node) if '!DICompileUnit(' in node else node}"
            case "#" if reference in module.group_texts:
                return f"attributes {reference} = {{{module.group_texts[reference]}}}"
            case "%" if reference in module.named_types:
                return f"{reference} = type {module.named_types[reference]}"
            case "@" if reference in module.callables:
                return declaration_of(module.callables[reference])
            case "@" if reference in module.variables:
                return _variable(reference, module.variables[reference])
        return None


def _variable(reference: str, variable: Variable) -> str:
    if variable.kind in ("global", "constant"):
        # The back end folds constants and picks addressing by linkage, so the definition stays.
        rest = _VARIABLE_ATTACHMENTS.sub("", variable.rest)
        initialiser, *properties = split_operands(rest)
        kept = [part for part in properties if not part.startswith("comdat")]
        return f"{reference} = {variable.qualifiers}{variable.kind} {', '.join([initialiser, *kept])}"
    return declaration_of_alias(reference, variable)


def declaration_of_alias(reference: str, alias: Variable) -> str:
    """An alias or an ifunc as a plain declaration, since it cannot point at one."""
    value_type, parameters = split_type(split_operands(alias.rest)[0])
    local = (
        "dso_local " if "dso_local " in alias.qualifiers or _LOCAL_LINKAGE.search(alias.qualifiers) else ""
    )
    if parameters:
        return f"declare {local}{value_type} {reference}{parameters}"
    thread_local = re.search(r"thread_local\S* ", alias.qualifiers)
    return f"{reference} = external {local}{thread_local[0] if thread_local else ''}global {value_type}"


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(";")
