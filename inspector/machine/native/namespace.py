"""Loads the guest into a link namespace of its own, with its own copy of the C library.

So its heap, streams, locale and exit handlers are not the engine's, and a double free or an overrun in it
locks or damages nothing that the engine needs.
"""

import ctypes
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from inspector.machine.memory import libc
from inspector.model.errors import InputError

_WORDS = ctypes.POINTER(ctypes.c_size_t)
_LM_ID_BASE, _LM_ID_NEWLM = 0, -1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_IN_ARENA = 32 << 20  # the most that glibc allows
# In words, of glibc's `struct link_namespaces`, which begins with the first object.
_OBJECT_COUNT, _MAIN_SEARCH_LIST = 1, 2
_RECURSIVE_MUTEX_END = [1, 0, 0]  # the last three of its five words, whether or not it is held


class _LinkMap(ctypes.Structure):
    """The public part of what `dlopen`'s handle points to."""

    _fields_ = (
        ("bias", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("dynamic", ctypes.c_size_t),
        ("following", ctypes.c_size_t),
    )


def load_in_namespace(path: Path) -> ctypes.CDLL:
    # The two libraries number their thread-specific keys alike, so constructors get a thread to spoil.
    with ThreadPoolExecutor(1) as thread:
        guest = thread.submit(_open, path, _LM_ID_NEWLM).result()
    _allow_global_symbols(guest._handle)
    # Each thread keeps an arena of its own. Arenas end in guard pages, whereas a block that is mapped by
    # itself may lie just below the engine's memory.
    guest.mallopt(_M_ARENA_MAX, 1 << 16)
    guest.mallopt(_M_MMAP_THRESHOLD, _LARGEST_IN_ARENA)
    guest.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_IN_ARENA)
    return guest


def load_beside_host(path: Path) -> ctypes.CDLL:
    """There it is the engine that has a namespace of its own."""
    return _open(path, _LM_ID_BASE)


def libraries_of(guest: ctypes.CDLL) -> Iterator[tuple[Path, int]]:
    """Each shared library that is loaded beside it now, with the bias of its addresses."""
    entry = _LinkMap.from_address(guest._handle)
    while entry.following:
        entry = _LinkMap.from_address(entry.following)
        yield Path(os.fsdecode(entry.name)).absolute(), entry.bias


def _open(path: Path, namespace: int) -> ctypes.CDLL:
    dlmopen, dlerror = libc["dlmopen"], libc["dlerror"]
    dlmopen.restype, dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    if handle := dlmopen(ctypes.c_long(namespace), bytes(path), os.RTLD_NOW):
        guest = ctypes.CDLL(None)
        guest._handle = handle  # some Pythons ignore the constructor's `handle`
        return guest
    raise InputError(f"the program cannot be loaded: {os.fsdecode(dlerror())}")


def _allow_global_symbols(handle: int) -> None:
    """glibc gives a new namespace no global scope, and then crashes on `dlopen` with `RTLD_GLOBAL`.

    In the first namespace that scope is the search list of the first object, and so it is made here.
    """
    words, namespace = _namespace_of(handle)
    search_list = words[_MAIN_SEARCH_LIST] - words[0]
    words[namespace + _MAIN_SEARCH_LIST] = words[namespace + _MAIN_SEARCH_LIST] or handle + search_list


def skip_own_destructors() -> None:
    """A host's exit would run them on its thread, and they would take its thread-specific data for theirs."""
    words, namespace = _namespace_of(ctypes.pythonapi._handle)
    words[namespace + _OBJECT_COUNT] = 0


def loader_lock() -> ctypes.c_void_p:
    """The loader's locks lie side by side, and the first is that of `dlopen`, `dlsym` and `dlclose`."""
    words = ctypes.cast(state := _loader_state(), _WORDS)
    starts = (
        at for at in count() if words[at + 2 : at + 5] == words[at + 7 : at + 10] == _RECURSIVE_MUTEX_END
    )
    return ctypes.c_void_p(state + 8 * next(starts))


def _loader_state() -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(libc, "_rtld_global"))


def _namespace_of(first_object: int) -> tuple[Any, int]:
    """The loader's state as words, and where that namespace begins."""
    words = ctypes.cast(_loader_state(), _WORDS)
    return words, next(index for index in count() if words[index] == first_object)
