"""Calls the plugins through ctypes: HOW NAME..."""

import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor

how, *names = sys.argv[1:]
plugins = [ctypes.CDLL(name) for name in names]


def call(plugin):
    plugin.total.restype = ctypes.c_double
    total = plugin.total((ctypes.c_double * 64)(1, 2, 3), 64, 0, 0, 0, 0, 10, ctypes.c_double(0.5))
    return ctypes.c_int.in_dll(plugin, "number").value, total


plugins[0].omp_set_num_threads(3)
print(call(plugins[0]), plugins[0].omp_get_max_threads(), flush=True)
if how == "threads":
    with ThreadPoolExecutor(4) as pool:
        print({*pool.map(call, plugins * 50)})
elif how == "fork":
    if not os.fork():
        print(call(plugins[-1]), flush=True)
        os._exit(0)
    print(os.wait()[1])
elif how == "_exit":
    os._exit(0)
elif how == "crash":
    call(plugins[-1])
    ctypes.string_at(4096, 1)
else:
    print(call(plugins[-1]))
    sys.exit(int(how))
