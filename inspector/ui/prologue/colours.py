"""One colour for each family of roles, alike in listings and in the diagram."""

from PySide6.QtGui import QColor

from inspector.systemz.roles import Role
from inspector.ui import theme

_SERIES = {
    Role.SAVE_REGISTERS: 0,
    Role.RESTORE_REGISTERS: 0,
    Role.SAVE_FLOAT: 5,
    Role.RESTORE_FLOAT: 5,
    Role.SAVE_VARARGS: 6,
    Role.ALLOCATE: 1,
    Role.RELEASE: 1,
    Role.PROBE: 1,
    Role.STACK_LIMIT: 1,
    Role.SPLIT_STACK: 1,
    Role.BACKCHAIN: 3,
    Role.FRAME_POINTER: 3,
    Role.PROTECTOR_SET: 4,
    Role.PROTECTOR_CHECK: 4,
}
_INSTRUMENTATION, _OTHER = 2, 7


def role_colour(role: Role) -> QColor:
    return theme.series_colour(_INSTRUMENTATION if role.is_instrumentation else _SERIES.get(role, _OTHER))
