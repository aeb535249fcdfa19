"""What names mean in one frame, and which of its variables the team shares."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Protocol

from msgspec.structs import replace

from inspector.elf.dwarf.expressions import Context, is_static, is_thread_local
from inspector.elf.dwarf.types import Type, type_of
from inspector.elf.dwarf.units import At, Entry, Tag, Unit
from inspector.model.directive import Directive
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.values import Role, Variable
from inspector.races import call_stacks
from inspector.values.code import Code, is_outlining
from inspector.values.containers import resolved
from inspector.values.display import describe
from inspector.values.evaluation import Evaluation
from inspector.values.objects import Array, Data, Object, Storage, variable_data
from inspector.values.stacks import Frame, Stack

SHARED, PRIVATE, FIRSTPRIVATE = "shared", "private", "firstprivate"
_SHARING_CLAUSES = (SHARED, PRIVATE, FIRSTPRIVATE, "lastprivate", "reduction", "in_reduction", "linear")
_COMPILERS_NAME = re.compile(r"__|.*\.")
_LENGTH = "vla"  # what Clang calls that of a variable-length array
_MOST_GLOBALS = 500


class UnknownName(InputError):
    pass


class Threads(Protocol):
    """The stopped program."""

    code: Code

    def stack(self, thread: int) -> Stack: ...

    def memory(self, thread: int) -> Context:
        """With no frame."""

    def primaries(self, thread: int) -> Sequence[int]:
        """The primary thread of each region that it is in, innermost first."""

    def stack_owner(self, address: int) -> int | None: ...


class Scope:
    """Without a frame it has only the globals."""

    def __init__(self, threads: Threads, thread: int, frame: Frame | None, line: int = 0) -> None:
        """It sees the variables that are declared up to `line`, which is the frame's own by default."""
        self._threads, self._code, self.thread, self.frame = threads, threads.code, thread, frame
        self.storage = Storage(frame.context if frame else threads.memory(thread))
        self._unit: Unit | None = (
            frame.scope.unit if frame and frame.scope else next(iter(self._code.units), None)
        )
        self.is_fortran = bool(self._unit and self._unit.is_fortran)
        self._locals = (
            self._code.locals_at(frame.scope, frame.address, line or frame.place.line)
            if frame and frame.scope
            else {}
        )

    def evaluate(self, expression: str) -> Object:
        return Evaluation(self).of(expression)

    def describe(self, expression: str) -> Variable:
        is_foreign = expression.isidentifier() and expression not in self._locals
        declared = ((is_foreign and self._owner(expression)) or self)._locals.get(expression)
        return describe(expression, expression, partial(self.evaluate, expression), declared)

    def find(self, name: str) -> Object:
        if variable := self._locals.get(name):
            return self._local(variable)
        if owner := self._owner(name):
            self._require_shared(name)
            return owner.find(name)
        if member := self._member_of_this(name):
            return member
        function, _, last = name.rpartition("::")
        for frame in self._threads.stack(self.thread) if function else ():
            if frame.scope and frame.scope.name() == function:
                return Scope(self._threads, self.thread, frame).find(last)
        found = self._code.global_named(name, self._unit)
        if not found and self._unit and self._is_outlined:
            found = self._code.static_named(name, self._unit)
        if not found:
            raise UnknownName(f"no variable {name} here")
        if found.tag == Tag.ENUMERATOR:
            return found.number(At.CONSTANT)
        self._require_shared(name)
        return variable_data(found, self.storage.context)

    def _local(self, variable: Entry) -> Object:
        """A region may have lost a shared array's bounds, or a variable. The fork's frame has them."""
        name, kind = variable.name(), type_of(variable)
        is_shared = self._is_outlined and self._declared_sharing(variable) == SHARED
        is_array = kind.tag == Tag.ARRAY or (
            kind.target.tag == Tag.ARRAY and (kind.is_reference or kind.is_fortran)
        )
        may_be_array = is_array or _LENGTH in self._locals  # Clang passes such an array as its first element
        with suppress(LookupError):
            if is_shared and may_be_array and (owner := self._owner(name)):
                return owner.find(name)
        try:
            data = variable_data(variable, self.storage.context)
            return resolved(data) if kind.is_reference and self._is_outlined else data
        except LookupError:
            if is_shared and (owner := self._owner(name)):
                return owner.find(name)
            raise

    def _require_shared(self, name: str) -> None:
        if self._is_outlined and self._clause(name) not in ("", SHARED):
            raise LookupError  # nothing is left of its private copy

    def base_type(self, words: str) -> Type:
        def key(name: str) -> set[str]:
            return {*name.replace("size_t", "unsigned long").split()} - {"int", "signed"}

        types = (each for unit in self._code.units for each in unit.entries({Tag.BASE}, {At.NAME}))
        if found := next((each for each in types if key(each.name()) == key(words)), None):
            return Type(found)
        raise InputError(f"the program has no type {words}")

    def variables(self) -> list[Variable]:
        """Its own, then those of the functions around its parallel region, then the globals."""
        roles = {name: Role.LOCAL for scope in (self, *self._enclosing) for name in scope._shown_locals()}
        for name, entry in self._locals.items():
            if name in roles and entry.tag == Tag.PARAMETER and not self._is_outlined:
                roles[name] = Role.ARGUMENT
        for name in self._shown_globals()[:_MOST_GLOBALS]:
            roles.setdefault(name, Role.GLOBAL)
        return [
            replace(self.describe(name), role=role, sharing=self.sharing(name))
            for name, role in roles.items()
        ]

    def place(self) -> Location:
        """Of its frame, under the name that the user knows."""
        assert self.frame
        named = call_stacks.Frame(self.frame.place, self.frame.scope)
        construct = (
            next((each for each in self._constructs if each.noun), None) if self._is_outlined else None
        )
        name = f"the {construct.noun} at {construct.location}" if construct else named.name
        return replace(self.frame.place, function=name, column=0)

    def sharing(self, name: str) -> str:
        """Empty outside any parallel region or task, and for what is no variable."""
        owner = self if name in self._locals else self._owner(name)
        variable = owner._locals[name] if owner else self._code.global_named(name, self._unit)
        if variable and is_thread_local(variable):
            return "threadprivate"
        if not (variable and self.frame and self._part[-1].is_outlined):
            return ""
        if clause := self._clause(name):
            return clause
        if owner is not self or is_static(variable):
            return SHARED
        if declared := self._declared_sharing(variable):
            return declared
        if self._is_outlined and not self._constructs:  # an object's directives are not known
            return ""
        with suppress(LookupError, InputError):
            data = variable_data(variable, self.storage.context)
            data = data.pointer().data() if data.type.is_reference else data
            if data.storage.held is None:
                return self._sharing_at(data.address)
        return "" if variable.tag == Tag.PARAMETER and self.is_fortran else PRIVATE

    def _sharing_at(self, address: int) -> str:
        owner = self._threads.stack_owner(address)
        if owner == self.thread and address < (self._part[-1].context.call_frame or 0):
            return PRIVATE
        if owner is not None:
            return SHARED
        return (
            "" if not self._is_outlined else FIRSTPRIVATE if self._is_task else SHARED
        )  # a task's are on the heap

    def _declared_sharing(self, variable: Entry) -> str:
        """Where the compiler's way of listing it tells. GCC copies shared scalars that are only read."""
        if not (self._is_outlined and self.frame and self.frame.scope) or self._clause(
            variable.name()
        ) not in ("", SHARED):
            return ""
        if variable.tag == Tag.PARAMETER:
            return SHARED if type_of(variable).is_reference or variable.name() == "this" else FIRSTPRIVATE
        if "._omp_fn." in self.frame.place.function and variable in self.frame.scope.children():
            with suppress(LookupError):
                if not self._constructs:
                    return ""
                if self._is_task:
                    is_own = (
                        self._sharing_at(variable_data(variable, self.storage.context).address) == PRIVATE
                    )
                    return FIRSTPRIVATE if is_own else ""
                return SHARED
        return ""

    def _clause(self, name: str) -> str:
        for directive in self._constructs:
            for clause in directive.clauses:
                listed = re.sub(r"\[[^]]*\]|\([^)]*\)", "", clause.arguments)
                listed = (
                    listed.partition(":")[0]
                    if clause.name == "linear"
                    else re.split(r"(?<!:):(?!:)", listed)[-1]
                )
                if clause.name in _SHARING_CLAUSES and name in re.findall(
                    r"\w+", listed.lower() if self.is_fortran else listed
                ):
                    return clause.name
        return ""

    @cached_property
    def _is_outlined(self) -> bool:
        return bool(self.frame and self.frame.is_outlined)

    @cached_property
    def _constructs(self) -> list[Directive]:
        """Those around its line, innermost first. A fork lies outside the construct that it begins."""
        if not (frame := self.frame):
            return []
        file, line = frame.place.file, frame.place.line
        around = (each for each in self._code.directives if each.is_executable and each.lines.file == file)
        found = [
            each
            for each in around
            if each.lines.first + frame.calls_runtime * is_outlining(each) <= line <= each.lines.last
        ]
        found.sort(key=lambda each: -each.lines.first)
        if self._is_outlined:  # it may wait in the runtime on its own directive's line
            return found or [each for each in self._code.directives if each.lines[:2] == (file, line)]
        return [each for each in found if not is_outlining(each)]

    @cached_property
    def _is_task(self) -> bool:
        outlining = next(filter(is_outlining, self._constructs), None)
        return (
            outlining is None
            or not {"parallel", "teams"} & {*outlining.name.split()}
            or "taskloop" in outlining.name
        )

    @cached_property
    def _part(self) -> list[Frame]:
        """The frames between the same two calls of the runtime, out to a construct's body."""
        assert self.frame
        frames = [each for each in self._threads.stack(self.thread) if each.part == self.frame.part]
        frames = frames[frames.index(self.frame) :] if self.frame in frames else [self.frame]
        return frames[: next((index + 1 for index, each in enumerate(frames) if each.is_outlined), None)]

    @cached_property
    def _enclosing(self) -> list["Scope"]:
        """The frames that forked its parallel region, which lie on the primary threads' stacks."""
        if not (self.frame and self._is_outlined) or self._is_task:
            return []
        root, found = self.frame.place.function.partition(".")[0], []
        for thread in dict.fromkeys((self.thread, *self._threads.primaries(self.thread))):
            frames = self._threads.stack(thread).frames
            if thread == self.thread:
                frames = frames[frames.index(self.frame) + 1 :] if self.frame in frames else []
            for frame in frames:
                is_inside = frame.is_outlined and frame.part == 0 and thread != self.thread
                if (
                    frame.place.function.partition(".")[0] == root
                    and not is_inside
                    and self._may_have_forked(frame)
                ):
                    found.append(Scope(self._threads, thread, frame))
                    if not frame.is_outlined:
                        return found
        return found

    def _may_have_forked(self, frame: Frame) -> bool:
        outlining = [each.lines for each in self._constructs if is_outlining(each)]
        place = frame.place
        return any(file == place.file and first <= place.line <= last for file, first, last in outlining) or (
            frame.calls_runtime and not frame.is_outlined
        )

    def _owner(self, name: str) -> "Scope | None":
        return next((scope for scope in self._enclosing if name in scope._locals), None)

    def _member_of_this(self, name: str) -> Data | None:
        if name == "this" or not (this := self._locals.get("this")):
            return None
        if not Data(type_of(this).target, 0, self.storage).member(name):
            return None
        value = resolved(self._local(this))
        return value.pointer().data().member(name) if isinstance(value, Data) else None

    def _shown_locals(self) -> Iterator[str]:
        for name, entry in self._locals.items():
            is_artificial = At.ARTIFICIAL in entry.holder(At.ARTIFICIAL).forms
            if not (
                _COMPILERS_NAME.match(name) or (is_artificial and (name.startswith("_") or name == _LENGTH))
            ):
                yield name

    def _shown_globals(self) -> list[str]:
        code = self._code
        return [
            name
            for unit in dict.fromkeys(filter(None, (self._unit, *code.units)))
            for name, ((_, entry), *_) in code.globals_of(unit).items()
            if At.LOCATION in entry.forms and not _COMPILERS_NAME.match(name)
            if (file := code.declared(entry).file) and not code.is_librarys(file)
        ]


def span_of(value: Object) -> range:
    """The memory that it occupies."""
    data = value.first if isinstance(value, Array) else value
    if not isinstance(data, Data):
        raise InputError("it is a computed value, which nothing writes")
    if data.storage.held is not None:
        raise InputError("the optimiser keeps it in a register; build with -O0 to see its writes")
    return value.span() if isinstance(value, Array) else range(data.address, data.address + data.size())
