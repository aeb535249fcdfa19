/* Hands control between the engine and guest threads.
   The stub works on a second stack that each thread has, so it never adds to the depth being measured. */
#include "stub.h"

struct turn_control control;
word __inspector_guest_sp, __inspector_stub_sp, __inspector_watermark;
struct frame *__inspector_top_frame;

static void *engine_switch_point;

void __inspector_yield(int64_t trap, word address) {
  struct thread *thread = control.thread;
  word guest_sp = __inspector_guest_sp, stub_sp = __inspector_stub_sp;
  thread->stack_pointer = guest_sp, thread->stub_sp = stub_sp, thread->last_trap = trap;
  control.trap = trap;
  control.clock = now();
  control.return_address = address;
  __inspector_switch(&thread->switch_point, engine_switch_point);
  __inspector_guest_sp = guest_sp;
  __inspector_stub_sp = stub_sp;
}

/* The thread has faulted at `address`, and never goes on. */
void __inspector_abandon(word address) {
  __inspector_reach_trap(__inspector_guest_sp, 0);
  __inspector_yield(SIGNALLED, address);
}

static word run_calls(struct thread *thread, word stack_pointer, int has_caller);

/* The thread has used up its turn. The engine compares its registers from turn to turn, to notice a spin. */
void __inspector_preempted(word address, word unused, word registers, word size) {
  if (control.withheld) {
    control.budget += control.withheld;
    set_ticks_left(ticks_left() + control.withheld);
    control.withheld = 0;
    __inspector_yield(ALARM, address);
    if (ticks_left() >= 0)
      return;
  }
  control.thread->arguments[0] = registers;
  control.thread->arguments[1] = size;
  control.thread->arguments[2] = control.thread->calls_served;
  __inspector_reach_trap(__inspector_guest_sp, 0);
  __inspector_yield(PREEMPTED, address);
  if (control.thread->function) /* an asynchronous cancel, which never returns */
    run_calls(control.thread, __inspector_guest_sp, 0);
}

/* An OMPT tool is told of a frame for the entry that the program called, and of one from which the runtime calls
   back. Both are in the chain of frame pointers. Gives the second. */
static word push_runtime_frames(word stack_pointer, int has_caller) {
  word *entry = (word *)(stack_pointer - ENTRY_FRAME * STACK_ARGUMENTS_AT);
  word *calling = (word *)(stack_pointer - CALLING_FRAME * STACK_ARGUMENTS_AT);
#ifdef __x86_64__
  entry[0] = has_caller ? ((word *)__inspector_stub_sp)[-2] : 0; /* where the trap has put %rbp */
  calling[1] = has_caller ? (word)__inspector_invoked : 0;
#else
  entry[0] = has_caller ? stack_pointer : 0;
#endif
  calling[0] = (word)entry;
  return (word)calling;
}

/* Runs the guest functions that the engine asks for, until it gives a result instead. */
static word run_calls(struct thread *thread, word stack_pointer, int has_caller) {
  while (thread->function) {
    word outer_top = thread->work_top;
    word function = thread->function, *arguments = thread->call_arguments;
    word on_stack = thread->call_count > REGISTER_ARGUMENTS ? thread->call_count - REGISTER_ARGUMENTS : 0;
    word frame = control.hosts_tool ? push_runtime_frames(stack_pointer, has_caller) : 0;
    word base = ((frame ?: stack_pointer) - 8 * on_stack) & -16;
    thread->function = 0;
    note_crossing(function + 1, CALLED_BY_RUNTIME); /* like a return address, it follows a byte of its function */
    while ((word)__builtin_frame_address(0) < thread->stub_stack_floor)
      __inspector_yield(OVERFLOWED, function);
    for (word i = 0; i < on_stack; i++)
      ((volatile word *)base)[i] = arguments[REGISTER_ARGUMENTS + i];
    thread->work_top = stack_pointer;
    thread->arguments[0] = __inspector_invoke(function, arguments, base - CALLEE_SAVE_AREA, frame);
    thread->work_top = outer_top;
    __inspector_guest_sp = stack_pointer;
    __inspector_reach_trap(stack_pointer, 1);
    __inspector_yield(RETURNED, 0);
  }
  return control.result;
}

/* Every entry of the runtime comes here, with its register arguments already in the thread. */
word __inspector_serve(int64_t entry, word stack_pointer, word return_address) {
  struct thread *thread = control.thread;
  __builtin_memcpy(thread->arguments + REGISTER_ARGUMENTS, (void *)(stack_pointer + STACK_ARGUMENTS_AT),
                   8 * (TRAP_ARGUMENTS - REGISTER_ARGUMENTS));
  __inspector_guest_sp = stack_pointer;
  thread->calls_served++;
  note_crossing(return_address, FIRST_ENTRY + entry);
  __inspector_reach_trap(stack_pointer, 1);
  __inspector_top_frame->return_address = return_address;
  __inspector_yield(entry, return_address);
  return run_calls(thread, stack_pointer, 1);
}

/* Clang calls this on entry to every function that holds a construct: too often for a trap. */
__attribute__((visibility("hidden"))) int __kmpc_global_thread_num(void *location) {
  int __inspector_meet_tool(void);
  return control.hosts_tool && !control.thread->tool ? __inspector_meet_tool() : control.thread->id;
}

static void thread_body(void) {
  control.thread->window_low = control.thread->stack_top;
  update_watermark(control.thread);
  run_calls(control.thread, control.thread->stack_top, 0);
  __builtin_trap(); /* a thread with no guest code under way has nothing to give a result to */
}

/* Runs the thread that the engine chose until its next trap. */
void __inspector_turn(void) {
  struct thread *thread = control.thread;
  if (control.trap >= RETURNED) { /* any other trap only interrupts a turn */
    set_ticks_left(control.budget);
    control.withheld = 0;
    if (control.alarm_thread == thread->id + 1 && control.alarm_time <= control.start + (control.budget * control.pace >> 4)) {
      control.trap = ALARM, control.clock = control.start;
      return;
    }
  }
  __inspector_top_frame = thread->frames + thread->level;
  update_watermark(thread);
  if (thread->switch_point)
    __inspector_switch(&engine_switch_point, thread->switch_point);
  else
    __inspector_switch_to_new(&engine_switch_point, thread->stub_stack_top, thread_body);
}
