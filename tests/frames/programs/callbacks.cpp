// A library in which each function that returns a number may run its user's code. -DCASE picks one.
#define API extern "C" __attribute__((noinline))
typedef int (*Action)(int);
struct Ops { long tag; Action run; };
struct Context { long gap[4]; const Ops *ops; Action hook; };
static int own(int n) { volatile char pad[300]; pad[n] = 1; return pad[1]; }
static const Ops defaults = {1, own};
API const Ops *default_ops() { return &defaults; }

#if CASE == 0
API int run(Action action) { return (action ? action : own)(1) + 1; }
#elif CASE == 1
static Action hook = own;
API void set(Action action) { hook = action; }
API int run() { return hook(1) + 1; }
#elif CASE == 2
Action hook = own;
API int run() { return hook(1) + 1; }
#elif CASE == 3
API void start(Context *context) { context->hook = own; }
API void set(Context *context, Action action) { context->hook = action; }
API int run(Context *context) { return context->hook(1) + 1; }
#elif CASE == 4
API int run(const Ops *ops) { return ops->run(1) + 1; }
#elif CASE == 5
API void set(Context *context, const Ops *ops) { context->ops = ops ? ops : &defaults; }
API int run(Context *context) { return context->ops->run(1) + 1; }
#elif CASE == 6
static const Ops *current = &defaults;
API void set(const Ops *ops) { current = ops; }
API int run() { return current->run(1) + 1; }
#elif CASE == 7
struct Shape { virtual int area(); };
int Shape::area() { return own(1); }
API int run(Shape **shapes) { return shapes[1]->area() + 1; }
#elif CASE == 8
static Action hooks[4] = {own, own};
API void set(int at, Action action) { hooks[at] = action; }
API int run(int at) { return hooks[at](1) + 1; }
#elif CASE == 9
static Ops current = {1, own};
API void set(const Ops *ops) { current = *ops; }
API int run() { return current.run(1) + 1; }
#endif
