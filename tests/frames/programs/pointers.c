// Each `through_` function reaches a large frame by another kind of pointer. With -DRECURSIVE, one function whose
// address is taken is recursive, so that only a call whose targets are narrowed has a bound.
#include <stdlib.h>
#include <string.h>

#define F __attribute__((noinline, used)) int
#define DEEP(name, bytes) static F name(int n) { volatile char pad[bytes]; pad[n] = 1; return pad[n]; }
typedef int (*Action)(int);
volatile int one = 1;

DEEP(small, 64) DEEP(in_table, 11000) DEEP(in_variable, 12000) DEEP(as_argument, 13000) DEEP(in_field, 14000)
DEEP(in_copy, 15000) DEEP(in_local_array, 16000) DEEP(returned, 17000) DEEP(in_nested, 18000)
DEEP(in_rows, 19000) DEEP(set_by_address, 20000) DEEP(in_pair, 21000) DEEP(seventh, 22000) DEEP(in_list, 23000)
DEEP(moved, 24000) DEEP(in_walked, 25000) DEEP(registered, 26000) DEEP(by_value, 27000) DEEP(in_static, 28000)

#ifdef RECURSIVE
static F recurs(int n) { volatile int kept = n; return n ? recurs(n - 1) + kept : 0; }
struct { long gap[40]; Action action; } far = {.action = recurs}, *volatile far_away = &far;
F calls_recursion(void) { return far_away->action(one) + 1; }
#endif

static const Action table[] = {small, in_table};
F through_table(void) { return table[one](1) + 1; }

static Action variable = small;
F set_variable(void) { variable = in_variable; return 0; }
F through_variable(void) { return variable(1) + 1; }

static F applies(Action action) { return action(1) + 1; }
F through_argument(void) { return applies(small) + applies(as_argument); }

struct ops { long tag; Action first, second; };
F set_field(struct ops *ops) { ops->first = in_field; return 0; }
F through_field(struct ops *ops) { return ops->first(1) + 1; }

static const struct ops model = {1, small, in_copy};
struct outer { long gap[3]; struct ops ops; };
F set_copy(struct outer *outer) { memcpy(&outer->ops, &model, sizeof model * one); return 0; }
F set_default(struct outer *outer) { outer->ops.second = small; return 0; }
F through_copy(struct outer *outer) { return outer->ops.second(1) + 1; }

F through_local_array(void) { Action local[] = {small, in_local_array, small}; return local[one](1) + 1; }

static __attribute__((noinline)) Action chosen(void) { return one ? returned : small; }
F through_result(void) { return chosen()(1) + 1; }

F set_inner(struct ops *ops) { ops->first = in_nested; return 0; }
F set_outer(struct outer *outer) { outer->ops.first = small; return 0; }
F through_nested(struct outer *outer) { return outer->ops.first(1) + 1; }

static const struct ops rows[] = {{1, small, small}, {2, small, in_rows}};
F calls_row(const struct ops *row) { return row->second(1) + 1; }
F through_row(void) { return calls_row(&rows[one]) + 1; }

static Action slot = small;
F store(Action *place, Action action) { *place = action; return 0; }
F through_slot(void) { return slot(1) + 1; }

struct pair { long gap[8]; Action left, right; };
F set_pair(struct pair *pair) { pair->left = small, pair->right = in_pair; return 0; }
F through_pair(struct pair *pair) { return pair->right(1) + 1; }

F takes_seven(long a, long b, long c, long d, long e, long f, Action action) { return action(a + b + c + d + e + f) + 1; }
F through_seventh(void) { return takes_seven(one, 0, 0, 0, 0, 0, seventh) + 1; }

struct link { struct link *next; long gap[11]; Action action; } last = {.action = in_list}, head = {&last, .action = small};
F through_list(struct link *link) { int sum = 0; for (; link; link = link->next) sum += link->action(1); return sum; }

struct wide { long gap[14]; Action from, to; };
F set_wide(struct wide *wide) { wide->from = moved, wide->to = small; return 0; }
F calls_from(struct wide *wide) { return wide->from(1) + 1; }
F move(struct wide *wide) { wide->to = wide->from; return 0; }
F through_moved(struct wide *wide) { return wide->to(1) + 1; }

static const Action walked[] = {small, small, in_walked, 0};
F walks(const Action *each) { int sum = 0; for (; *each; each++) sum += (*each)(1); return sum; }
F through_walk(void) { return walks(walked) + 1; }

static Action hooks[4] = {small};
F add_hook(int at, Action action) { hooks[at] = action; return 0; }
F through_hooks(void) { return hooks[one](1) + 1; }

F takes_ops(struct ops ops) { return ops.second(1) + 1; }
F through_value(void) { return takes_ops((struct ops){one, small, by_value}) + 1; }

static struct wide fixed = {.to = small};
F set_to(struct wide *wide) { wide->to = in_static; return 0; }
F through_static(void) { return fixed.to(1) + 1; }

int main(void) {
  struct ops *ops = calloc(1, sizeof *ops);
  struct outer *outer = calloc(1, sizeof *outer);
  struct pair *pair = calloc(1, sizeof *pair);
  struct wide *wide = calloc(1, sizeof *wide);
  through_table(), set_variable(), through_variable(), through_argument(), set_field(ops), through_field(ops);
  set_default(outer), set_copy(outer), through_copy(outer), through_local_array(), through_result();
  set_outer(outer), set_inner(&outer->ops), through_nested(outer), through_row();
  store(&slot, set_by_address), through_slot(), set_pair(pair), through_pair(pair), through_seventh();
  through_list(&head), set_wide(wide), calls_from(wide), move(wide), through_moved(wide), through_walk();
  add_hook(one, registered), through_hooks(), through_value(), set_to(&fixed), through_static();
}
