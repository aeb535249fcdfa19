"""The names that LLVM's OMPT test tool prints for events, without their prefix `ompt_event_`."""

from inspector.trace.events import Dependence, Dispatch, Kind, Mutex, Sync, Work

_WORK = {
    "loop": Work.LOOP,
    "loop_static": Work.LOOP_STATIC,
    "loop_dynamic": Work.LOOP_DYNAMIC,
    "loop_guided": Work.LOOP_GUIDED,
    "loop_other": Work.LOOP_OTHER,
    "sections": Work.SECTIONS,
    "single_in_block": Work.SINGLE_EXECUTOR,
    "single_others": Work.SINGLE_OTHER,
    "workshare": Work.WORKSHARE,
    "distribute": Work.DISTRIBUTE,
    "taskloop": Work.TASKLOOP,
    "scope": Work.SCOPE,
}
_DISPATCH = {
    "iteration": Dispatch.ITERATION,
    "section": Dispatch.SECTION,
    "ws_loop_chunk": Dispatch.LOOP_CHUNK,
    "taskloop_chunk": Dispatch.TASKLOOP_CHUNK,
    "distribute_chunk": Dispatch.DISTRIBUTE_CHUNK,
}
_SYNC = {
    "barrier": Sync.BARRIER,
    "barrier_implicit": Sync.BARRIER_IMPLICIT,
    "barrier_explicit": Sync.BARRIER_EXPLICIT,
    "barrier_implementation": Sync.BARRIER_IMPLEMENTATION,
    "barrier_implicit_workshare": Sync.BARRIER_WORKSHARE,
    "barrier_implicit_parallel": Sync.BARRIER_PARALLEL,
    "barrier_teams": Sync.BARRIER_TEAMS,
    "taskwait": Sync.TASKWAIT,
    "taskgroup": Sync.TASKGROUP,
}
_MUTEX = {mutex.name.lower(): mutex for mutex in Mutex if mutex <= Mutex.ORDERED}

# Where two names share a kind and a detail, the first is the one to write.
EVENT_NAMES: dict[str, tuple[Kind, int]] = {
    "thread_begin": (Kind.THREAD_BEGIN, 0),
    "thread_end": (Kind.THREAD_END, 0),
    "parallel_begin": (Kind.PARALLEL_BEGIN, 0),
    "parallel_end": (Kind.PARALLEL_END, 0),
    "teams_begin": (Kind.PARALLEL_BEGIN, 1),
    "teams_end": (Kind.PARALLEL_END, 1),
    "implicit_task_begin": (Kind.IMPLICIT_TASK_BEGIN, 0),
    "implicit_task_end": (Kind.IMPLICIT_TASK_END, 0),
    "initial_task_begin": (Kind.IMPLICIT_TASK_BEGIN, 0),
    "initial_task_end": (Kind.IMPLICIT_TASK_END, 0),
    "masked_begin": (Kind.MASKED_BEGIN, 0),
    "masked_end": (Kind.MASKED_END, 0),
    "master_begin": (Kind.MASKED_BEGIN, 0),
    "master_end": (Kind.MASKED_END, 0),
    "reduction_begin": (Kind.REDUCTION_BEGIN, 0),
    "reduction_end": (Kind.REDUCTION_END, 0),
    "task_create": (Kind.TASK_CREATE, 0),
    "task_schedule": (Kind.TASK_SCHEDULE, 0),
    "dependences": (Kind.DEPENDENCE, 0),
    "task_dependence_pair": (Kind.TASK_DEPENDENCE, 0),
    "flush": (Kind.FLUSH, 0),
    "cancel": (Kind.CANCEL, 0),
    "acquired_nest_lock_first": (Kind.MUTEX_ACQUIRED, Mutex.NEST_LOCK),
    "acquired_test_nest_lock_first": (Kind.MUTEX_ACQUIRED, Mutex.TEST_NEST_LOCK),
    "release_nest_lock_last": (Kind.MUTEX_RELEASED, Mutex.NEST_LOCK),
    "release_test_nest_lock_last": (Kind.MUTEX_RELEASED, Mutex.TEST_NEST_LOCK),
    "acquired_nest_lock_next": (Kind.NEST_LOCK, 0),
    "release_nest_lock_prev": (Kind.NEST_LOCK, 0),
    **{
        pattern.format(name): (kind, detail)
        for pattern, kind, details in (
            ("{}_begin", Kind.WORK_BEGIN, _WORK),
            ("{}_end", Kind.WORK_END, _WORK),
            ("{}_begin", Kind.DISPATCH, _DISPATCH),
            ("{}_begin", Kind.SYNC_BEGIN, _SYNC),
            ("{}_end", Kind.SYNC_END, _SYNC),
            ("wait_{}_begin", Kind.WAIT_BEGIN, _SYNC),
            ("wait_{}_end", Kind.WAIT_END, _SYNC),
            ("wait_{}", Kind.MUTEX_ACQUIRE, _MUTEX),
            ("acquired_{}", Kind.MUTEX_ACQUIRED, _MUTEX),
            ("release_{}", Kind.MUTEX_RELEASED, _MUTEX),
            ("init_{}", Kind.LOCK_INIT, _MUTEX),
            ("destroy_{}", Kind.LOCK_DESTROY, _MUTEX),
        )
        for name, detail in dict[str, int](details).items()
    },
}
DEPENDENCE_TYPES = {each.name.lower(): each for each in Dependence}
SITE_LINE = "0: site "  # then a Site as JSON: how an exported log keeps its symbols
