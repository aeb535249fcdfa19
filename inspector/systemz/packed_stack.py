"""With -mpacked-stack, registers are saved at the top of the caller's save area, and locals fill the rest."""

from collections.abc import Iterable, Mapping

from inspector.systemz import abi


def locals_end(frame_bytes: int, saves: Mapping[str, int], touched: Iterable[int], is_known: bool) -> int:
    """How far above the incoming stack pointer the function's own data reaches; 0 on an ordinary stack.

    `saves` are the offsets of saved registers, and `touched` all that the code uses. A leaf that saves no
    register may look the same either way, so `is_known` says that something else shows a packed stack.
    """
    general = {
        int(name[1:]): offset
        for name, offset in saves.items()
        if name in abi.GENERAL_REGISTERS and 0 <= offset < abi.SAVE_AREA_BYTES
    }
    if general:
        shift = general[max(general)] - 8 * max(general)  # ordinarily %rN is at 8 * N
        end = min(offset for number, offset in general.items() if offset == 8 * number + shift)
        is_packed = shift != 0 or frame_bytes < abi.SAVE_AREA_BYTES
    else:
        end, is_packed = abi.SAVE_AREA_BYTES, is_known
        if frame_bytes < abi.SAVE_AREA_BYTES:  # unless assembly keeps its data where a callee would save
            is_packed = not any(0 <= offset + frame_bytes < abi.BACKCHAIN_SLOTS[-1] for offset in touched)
    return end if is_packed and frame_bytes and frame_bytes + end >= abi.SAVE_AREA_BYTES else 0
