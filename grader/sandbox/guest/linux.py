"""Applies Landlock and seccomp, and drops capabilities, through their system calls."""

import ctypes
import errno
import os
import platform
import signal
import stat
import struct
from functools import cache

from grader.core.files import WRITING_FLAGS

_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl, _capset = _libc.syscall, _libc.prctl, _libc.capset

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_GET_SECCOMP, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 21, 22, 38
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MADV_HUGEPAGE = 14
LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 14
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_FILE, _MOVE = 1 << 4, 1 << 5, 1 << 7, 1 << 8, 1 << 13
_CHANGE = _WRITE_FILE | _TRUNCATE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE
_FILE_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # how many rights each knows; 16 since

# name: (x86-64, aarch64). Whatever is not here is refused, so a new kernel adds no hole.
_ALLOWED = {
    "read": (0, 63), "write": (1, 64), "close": (3, 57), "readv": (19, 65), "writev": (20, 66),
    "pread64": (17, 67), "lseek": (8, 62), "dup": (32, 23), "dup2": (33, None), "dup3": (292, 24),
    "stat": (4, None), "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291),
    "access": (21, None), "faccessat": (269, 48), "readlink": (89, None), "readlinkat": (267, 78),
    "getdents64": (217, 61), "getcwd": (79, 17), "chdir": (80, 49),
    "mmap": (9, 222), "mprotect": (10, 226), "munmap": (11, 215), "brk": (12, 214), "mremap": (25, 216),
    "madvise": (28, 233), "mbind": (237, 235),
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132), "restart_syscall": (219, 128), "alarm": (37, None), "setitimer": (38, 103),
    "poll": (7, None), "ppoll": (271, 73), "select": (23, None), "pselect6": (270, 72), "pause": (34, None),
    "nanosleep": (35, 101), "clock_nanosleep": (230, 115), "clock_gettime": (228, 113),
    "clock_getres": (229, 114), "gettimeofday": (96, 169), "times": (100, 153), "getrusage": (98, 165),
    "sendto": (44, 206), "recvfrom": (45, 207), "recvmsg": (47, 212),
    "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293), "membarrier": (324, 283),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "getcpu": (309, 168),
    "getpid": (39, 172), "getppid": (110, 173), "gettid": (186, 178), "getuid": (102, 174),
    "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177),
    "uname": (63, 160), "sysinfo": (99, 179), "getrandom": (318, 278), "exit": (60, 93),
    "exit_group": (231, 94),
    "pwrite64": (18, 68), "ftruncate": (77, 46), "fsync": (74, 82), "fdatasync": (75, 83), "msync": (26, 227),
    "flock": (73, 32), "fchdir": (81, 50), "umask": (95, 166),
    # These stay inside the process. asyncio needs them.
    "pipe2": (293, 59), "eventfd2": (290, 19), "getsockname": (51, 204), "epoll_create1": (291, 20),
    "epoll_ctl": (233, 21), "epoll_wait": (232, None), "epoll_pwait": (281, 22),
}  # fmt: skip
_ALLOWED_WITH_LANDLOCK = {
    "mkdir": (83, None), "mkdirat": (258, 34), "rmdir": (84, None), "unlink": (87, None), "unlinkat": (263, 35),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276),
}  # fmt: skip
_OPEN, _OPENAT, _CLONE, _CLONE3 = (2, None), (257, 56), (56, 220), (435, 435)
_FCNTL, _IOCTL, _PRLIMIT, _LISTXATTR = (72, 25), (16, 29), (302, 261), (194, 11)
_SOCKETPAIR, _TKILL, _TGKILL = (53, 199), (200, 130), (234, 131)
_AF_UNIX, _STREAM_CLOSED_ON_EXEC, _FIONBIO = 1, 0o2000001, 0x5421
_RLIMIT_AS, _O_TMPFILE = 9, 0o20000000
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # the column above, and the audit number
_CLONE_THREAD = 0x10000
# These duplicate, query and lock. F_SETOWN, which is not among them, would signal another process.
_HARMLESS_FCNTL = (0, 1, 2, 3, 5, 6, 7, 1030)

LOAD, JUMP_EQUAL, _JUMP_SET, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, ERRNO = 0x7FFF0000, 0x00050000
Instruction = tuple[int, int, int, int]  # operation, jump if true, jump if false, operand
_ALLOW: Instruction = (RETURN, 0, 0, ALLOW)
_REFUSE: Instruction = (RETURN, 0, 0, ERRNO | errno.EPERM)
_END_PROCESS: Instruction = (RETURN, 0, 0, 0x80000000)  # as if by SIGSYS


def _call(function: "ctypes._NamedFuncPointer", *arguments: int | bytes) -> int:
    """Call a function of libc, and raise OSError if it fails."""
    result: int = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends."""
    _call(_prctl, _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def keep_freed_memory() -> None:
    """Keep glibc from handing large arrays back to the kernel, only to fault them in for the next submission."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def prefer_huge_pages() -> None:
    """Ask for huge pages for BLAS's work space, which each fork would otherwise fault in 4 kB at a time."""
    with open("/proc/self/maps", "rb") as maps:
        for span, rights, _, _, _, *name in map(bytes.split, maps):
            start, stop = (int(address, 16) for address in span.split(b"-"))
            if not name and rights == b"rw-p" and stop - start >= 16 << 20:
                _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), _MADV_HUGEPAGE)


def drop_privileges() -> None:
    """Give up every capability, even as root. Without Landlock, also mark the process as not dumpable."""
    _call(_capset, struct.pack("Ii", 0x20080522, 0), bytes(24))
    # Landlock already keeps other sandboxes out, and the judge must see which files are open.
    _call(_prctl, _PR_SET_DUMPABLE, bool(landlock_abi()), 0, 0, 0)


@cache
def landlock_abi() -> int:
    """Return the version of the kernel's Landlock, or 0 if it has none."""
    try:
        return _call(_syscall, LANDLOCK_CREATE, 0, 0, 1)
    except OSError:
        return 0


def allow_only(readable: list[str], writable: str) -> None:
    """Confine this process, with Landlock, to reading these paths and changing that one folder."""
    # The ruleset is made afresh, since a rule that one child added would reach the next.
    handled = (1 << _FILE_RIGHTS_BY_ABI.get(landlock_abi(), 16)) - 1
    ruleset = _call(_syscall, LANDLOCK_CREATE, struct.pack("Q", handled), 8, 0)
    granted = dict.fromkeys(readable, 0) | {writable: _CHANGE, os.devnull: _WRITE_FILE | _TRUNCATE}
    for path, rights in granted.items():
        descriptor = os.open(path, os.O_PATH)
        rights |= _READ_FILE
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights |= _READ_DIR
        _call(_syscall, _LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & handled, descriptor), 0)
        os.close(descriptor)
    _call(_prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_syscall, _LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)


@cache
def system_call_filter() -> bytes | None:
    """Return the seccomp program; None where the kernel has no seccomp, or we have no table for the processor."""
    if platform.machine() not in _MACHINES or _prctl(_PR_GET_SECCOMP, 0, 0, 0, 0) < 0:
        return None
    column, audit = _MACHINES[platform.machine()]
    # Refuse the calls of any other architecture, and then load the number of the call.
    program = [(LOAD, 0, 0, 4), (JUMP_EQUAL, 1, 0, audit), _REFUSE, (LOAD, 0, 0, 0)]
    for numbers, body in _rules_on_arguments().items():
        if (number := numbers[column]) is not None:
            program += [(JUMP_EQUAL, 0, len(body), number), *body]
    table = dict(_ALLOWED)
    if landlock_abi():
        table |= _ALLOWED_WITH_LANDLOCK
    allowed = [number for numbers in table.values() if (number := numbers[column]) is not None]
    program += [(JUMP_EQUAL, len(allowed) - index, 0, number) for index, number in enumerate(allowed)]
    return assemble([*program, _REFUSE, _ALLOW])


def _rules_on_arguments() -> dict[tuple[int, int | None], list[Instruction]]:
    """Return the instructions for each call that is allowed only with some arguments, or fails in a special way."""
    harmless_fcntl = [step for command in _HARMLESS_FCNTL for step in ((JUMP_EQUAL, 0, 1, command), _ALLOW)]
    return {
        _OPEN: _opening(_argument(1)),
        _OPENAT: _opening(_argument(2)),
        _LISTXATTR: [_fail_with(errno.ENOTSUP)],  # which shutil.copy2 passes over
        _CLONE: [_argument(0), (_JUMP_SET, 0, 1, _CLONE_THREAD), _ALLOW, _REFUSE],
        _CLONE3: [_fail_with(errno.ENOSYS)],  # so that libc falls back on clone
        _IOCTL: [_argument(1), (JUMP_EQUAL, 0, 1, _FIONBIO), _ALLOW, _fail_with(errno.ENOTTY)],
        # A pair of streams reaches only itself, whereas a datagram socket could send to any address.
        _SOCKETPAIR: [
            *_only_if(_argument(0), _AF_UNIX),
            *_only_if(_argument(1), _STREAM_CLOSED_ON_EXEC),
            _ALLOW,
        ],
        # No signal is ever sent. abort() would crash on being refused its own, so the filter ends the process.
        _TKILL: [*_only_if(_argument(1), signal.SIGABRT), _END_PROCESS],
        _TGKILL: [*_only_if(_argument(2), signal.SIGABRT), _END_PROCESS],
        _FCNTL: [_argument(1), *harmless_fcntl, _REFUSE],
        # A process may read its own limits, and lower the one on memory.
        _PRLIMIT: [
            *_only_if(_argument(0), 0),
            *(_argument(1), (JUMP_EQUAL, 0, 1, _RLIMIT_AS), _ALLOW),
            *_only_if(_argument(2), 0),
            *_only_if(_argument(2, high=True), 0),
            _ALLOW,
        ],
    }


def _opening(flags: Instruction) -> list[Instruction]:
    """Return the instructions that judge a call of `open`, whose flags this instruction loads."""
    if not landlock_abi():
        return [flags, (_JUMP_SET, 0, 1, WRITING_FLAGS), _REFUSE, _ALLOW]
    # Early Landlock lets a file that is opened for reading be truncated. A nameless file would go uncounted.
    for_writing, truncating = (_JUMP_SET, 2, 0, os.O_WRONLY | os.O_RDWR), (_JUMP_SET, 0, 1, os.O_TRUNC)
    return [flags, (_JUMP_SET, 2, 0, _O_TMPFILE), for_writing, truncating, _REFUSE, _ALLOW]


def _argument(index: int, high: bool = False) -> Instruction:
    """Return the instruction that loads the low or the high 32 bits of an argument of the call."""
    return (LOAD, 0, 0, 16 + 8 * index + 4 * high)


def _only_if(load: Instruction, value: int) -> list[Instruction]:
    return [load, (JUMP_EQUAL, 1, 0, value), _REFUSE]


def _fail_with(number: int) -> Instruction:
    return (RETURN, 0, 0, ERRNO | number)


def assemble(program: list[Instruction]) -> bytes:
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def install_filter(program: bytes) -> None:
    """Install a seccomp program in this process, for good."""
    _call(_prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    buffer = ctypes.create_string_buffer(program)
    _call(_prctl, _PR_SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(buffer)), 0, 0)
