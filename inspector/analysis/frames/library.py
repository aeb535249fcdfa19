"""Allowances for the functions of the C and C++ libraries whose stack does not grow with their input.

They are for glibc and libstdc++. tests/frames/test_library.py measures calls of each group against them.
They include the lazy binding of the library's own calls. A function that may run any of the
program's code, as `dlopen` does, has none.
"""

import re
from functools import cache
from typing import NamedTuple

from inspector.analysis.frames.report import AssumptionKind

SHALLOW_BYTES = 512  # for a call that returns without running any of the program's code
LAZY_BINDING_BYTES = 4096  # the loader saves every vector register, and looks the name up
THREAD_BYTES = 4400  # that glibc keeps of a new thread's stack: its control block and spare thread-local room


class Allowance(NamedTuple):
    size: int
    assumption: AssumptionKind = AssumptionKind.LIBRARY


# By name: the position of the function among its arguments, and the bytes beneath that function.
CALLING_BACK = {"pthread_once": (1, 1024), "bsearch": (4, 512), "qsort": (3, 10240), "qsort_r": (3, 10240)}

_INSERTED = r"mem(cpy|move|set|cmp)|bcmp|_?_?mcount|__fentry__|__stack_chk_fail|__tls_get_(addr|offset)"
_LEAVES = (
    r"(__)?w?mem(cpy|move|set|cmp|chr|rchr|pcpy|cmpeq)(_chk)?|bcmp|(__)?(explicit_)?bzero(_chk)?|(__)?rawmemchr"
    r"|(__)?(str|wcs|stp|wcp)(n?(len|cmp|cpy|cat|casecmp)|r?chr|chrnul)(_chk)?|r?index"
    r"|__(h_)?errno_location|__ctype_(b|tolower|toupper)_loc|to(lower|upper)|l?l?abs"
    r"|_?setjmp|__sigsetjmp|pthread_(self|equal|getspecific)|get(e?[ug]id|p?pid|pagesize)|(hton|ntoh)[ls]"
    r"|__cxa_(get_globals(_fast)?|get_exception_ptr|begin_catch)"
    r"|(__)?(uselocale|nl_langinfo(_l)?|(tow(lower|upper)|iswctype|wctype)(_l)?)"
    r"|__ctype_get_mb_cur_max|__sched_cpucount|isw?(al(num|pha)|blank|cntrl|x?digit|graph|lower|print|punct|space|upper)"
    r"|tow(lower|upper)|wcwidth|memccpy|getauxval|dirfd|(__xpg_)?basename|difftime|localeconv|sigismember"
    r"|gnu_get_libc_version|__fsetlocking|__(popcount|clz|ctz)[dt]i2|__u?(div|mod|divmod)ti[34]"
    r"|_ZSt\d+_Rb_tree_\w+|_ZNSt8__detail15_List_node_base\w+|_ZSt11_Hash_bytesPKvmm"
)
_SYSTEM_CALLS = (
    r"(__)?(p?(read|write)v?|open(at)?|creat|lseek|[fl]?x?stat(at|fs|vfs)?|fcntl|f?truncate|mmap|[gs]etrlimit)"
    r"(64)?(_2|_chk)?|close|ioctl|dup[23]?|pipe2?|f(data)?sync|(f?access|unlink|rename|mkdir|symlink)(at)?"
    r"|readlink(at)?|link(at)?|rmdir|f?ch(mod|own|dir)|umask|isatty|utimes?|m(unmap|remap|protect|advise)"
    r"|p?poll|p?select|epoll_(create1?|ctl|wait)|socket|bind|listen|accept4?|connect|shutdown|[gs]etsockopt"
    r"|(send|recv)(to|from|msg)?|get(sock|peer)name|waitpid|kill|sched_(yield|getaffinity)|syscall|uname"
    r"|time|gettimeofday|clock(_get(time|res))?|(nano|u)?sleep|remove|arc4random(_buf|_uniform)?|getrandom|getentropy|__fdelt_chk"
    r"|prctl|tc[gs]etattr|socketpair|flock|msync|shm(get|at|dt|ctl)|eventfd|(timerfd|inotify)_\w+|epoll_pwait"
    r"|getrusage|sysinfo|[gs]etpriority|setsid|alarm|sendfile(64)?|[fl]?(get|set|list|remove)xattr|gethostname"
    r"|posix_[mf]advise(64)?|posix_fallocate(64)?|utimensat|futimens|fch(mod|own)at|lchown|execve?|wait|signal"
    r"|raise|pthread_kill|sched_(getcpu|setaffinity)|m(un)?lock|gettid|getres[ug]id|statx|s?brk|fallocate(64)?"
    r"|getdomainname|dirname|f(un|try)?lockfile"
    r"|sig(action|(empty|fill|add|del)set|procmask)|pthread_sigmask|_exit|_Exit"
)
_SMALL = (
    r"str(c?spn|pbrk|sep|tok(_r)?)|(secure_)?getenv|(__isoc23_)?strto(u?ll?|[iu]max)|ato(i|ll?)|s?rand(om|_r)?"
    r"|[dejlmns]rand48"
    r"|pthread_(mutex|cond|rwlock|spin|barrier)(attr)?_\w+|pthread_attr_(init|[gs]et(stacksize|detachstate))"
    r"|sem_(init|destroy|post|(try|timed)?wait)|f(error|eof|ileno)|clearerr|_?_?(sig)?longjmp(_chk)?"
    r"|__cxa_guard_(acquire|release|abort)"
)
_MATHS = (
    r"(__)?(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|fmod|modf"
    r"|remainder|frexp|ldexp|scalbn|floor|ceil|trunc|l?l?round|l?l?rint|nearbyint|fabs|fmin|fmax|fma|copysign"
    r"|nextafter|[jy][01n]|[lt]gamma|significand|ilogb|fdim|remquo)f?(_finite|_r)?|fe[gs]etround"
    r"|__(fpclassify|isnan|isinf|finite|signbit)[fl]?"
)
_HEAP = (
    r"(__libc_)?(malloc|calloc|realloc|free|memalign)|reallocarray|posix_memalign|aligned_alloc"
    r"|malloc_usable_size|(__)?strn?dup|_Z(n[wa]m|d[la]Pvm?)(St11align_val_t)?(RKSt9nothrow_t)?"
    r"|__cxa_(allocate|free)_exception|__cxa_atexit|pthread_(setspecific|attr_destroy|join|detach)"
    r"|unsetenv|__register_atfork|inet_pton|if_(nametoindex|indextoname)|pthread_(attr_)?[gs]etaffinity_np"
    r"|(__)?(free|dup)locale|pthread_key_(create|delete)"
)
_STREAMS = (
    r"(__)?f(read|write|[gp][eu]t[cs]|flush)(_unlocked)?(_chk)?|(get|put)c(har)?(_unlocked)?|puts|ungetc"
    r"|f(d?open|close|seeko?|tello?)(64)?|rewind|setv?buf|strstr|memmem|(__)?strto(d|f)(_l)?|atof|getcwd"
    r"|(open|read|close|fdopen|rewind)dir(64)?|(__)?get(delim|line)|open_memstream|strcasestr|mk(o?s|d)temp(64)?"
    r"|tmpfile(64)?|inet_ntop|getloadavg"
)
_FORMATS = r"(__)?v?(sn?|as)printf(_chk)?"
_PRINTS = r"(__)?v?[fd]?printf(_chk)?"  # an unbuffered stream gets a buffer on the stack
_READS_FILES = (
    r"(__xpg_)?strerror(_r)?|perror|(gm|local)time(_r)?|mktime|sysconf|pthread_create|(__)?newlocale"
    r"|(__)?(dc?)?gettext|bind(textdomain|_textdomain_codeset)|gai_strerror|strsignal|(__)?realpath(_chk)?"
    r"|(__)?strftime(_l)?|(asc|c)time(_r)?|timegm|tzset|__sysconf|get_nprocs(_conf)?"
)
_SCANS = r"(__isoc(99|23)_)?v?[sf]?scanf|(__)?strtold(_l)?"
# These may load the converter of a character set.
_CONVERTS = (
    r"iconv(_open|_close)?|(__)?(mbr?(towc|len)|wcr?tomb|mbsn?r?towcs|wcsn?r?tombs)(_chk)?|btowc|wctob"
    r"|f?(get|put)wc|ungetwc"
)
# They allocate and may throw, but make no virtual call.
_CONTAINERS = (
    r"_ZNK?St7__cxx1112basic_stringI[cw]St11char_traitsI[cw]ESaI[cw]EE\w+|_ZNKSt8__detail20_Prime_rehash_policy\w+"
    r"|_ZNSt(9exception|9bad_alloc|12out_of_range|16invalid_argument"
    r"|\d+(runtime|logic|length|domain|range|overflow|underflow)_error)[CD][012]E\w+"
    r"|_ZNKSt(9exception|9bad_alloc|13runtime_error|11logic_error)4whatEv"
)
_THROWS = (
    r"_Unwind_(Resume(_or_Rethrow)?|RaiseException)|__cxa_((re)?throw|end_catch|bad_\w+)|_ZSt\d+__throw_\w+"
)
_ENDS_THE_PROGRAM = (
    r"abort|(quick_)?exit|v?errx?|__(stack_chk|chk|fortify|assert|assert_perror)_fail|__libc_fatal|__libc_message|malloc_printerr|_ZSt9terminatev"
    r"|__cxa_(pure_virtual|deleted_virtual|call_unexpected|call_terminate)|_ZSt21__glibcxx_assert_fail\w+"
)
_ALLOWANCES = {
    _ENDS_THE_PROGRAM: Allowance(SHALLOW_BYTES, AssumptionKind.NO_ABORT),
    f"{_LEAVES}|{_INSERTED}": Allowance(SHALLOW_BYTES),
    f"{_SYSTEM_CALLS}|{_SMALL}": Allowance(1024),
    _MATHS: Allowance(1024),
    _HEAP: Allowance(4096),
    _STREAMS: Allowance(6144),
    _FORMATS: Allowance(12288, AssumptionKind.SHORT_FORMATS),
    _PRINTS: Allowance(20480, AssumptionKind.SHORT_FORMATS),
    _READS_FILES: Allowance(16384),
    _SCANS: Allowance(24576),
    _CONVERTS: Allowance(16384),
    _CONTAINERS: Allowance(13312),
    f"{_THROWS}|__cxa_throw_bad_array_new_length": Allowance(12288),
}


@cache
def allowance(name: str) -> Allowance | None:
    return next((each for pattern, each in _ALLOWANCES.items() if re.fullmatch(pattern, name)), None)


def allowance_anywhere(name: str) -> Allowance | None:
    """Whichever library the code will be linked with. Compilers insert these calls on their own."""
    return allowance(name) if re.fullmatch(_INSERTED, name) else None
