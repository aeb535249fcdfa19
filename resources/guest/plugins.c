/* A project's libraries that are loaded later are linked into the guest all the same, so loading one only runs its
   constructors. inspector/engine/plugins.py is the other half. */
#define _GNU_SOURCE
#include "native.h"
#include "stand_in.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REPLACEMENT __attribute__((weak, visibility("hidden")))
#define REAL(name) ((__typeof__(name) *)dlvsym(RTLD_NEXT, #name, "GLIBC_2.2.5"))

enum { MOST_MODULES = 1 << 16 };

/* A handle is a module's number plus one. */
void *__inspector_open_module(const char *name, int is_only_asking);
void *__inspector_module_symbol(void *handle, const char *name);
void __inspector_unforeseen_module(const char *path);

static int is_module(void *handle) { return (word)handle - 1 < MOST_MODULES; }

REPLACEMENT void *dlopen(const char *name, int flags) {
  char path[PATH_MAX];
  const char *known = name && strchr(name, '/') ? realpath(name, path) : name;
  void *handle = known ? __inspector_open_module(known, flags & RTLD_NOLOAD) : 0;
  return handle ? handle : REAL(dlopen)(name, flags);
}

REPLACEMENT void *dlsym(void *handle, const char *name) {
  void *address = is_module(handle) ? __inspector_module_symbol(handle, name) : 0;
  return address ? address : REAL(dlsym)(is_module(handle) ? RTLD_NEXT : handle, name);
}

REPLACEMENT int dlclose(void *handle) { return is_module(handle) ? 0 : REAL(dlclose)(handle); }

/* The process's file is our Python, but programs find their data, or start again, by their own. */
const char *__inspector_own_path(void);

__attribute__((visibility("hidden"))) const char *__inspector_true_path(const char *path) {
  const char *own = path && !strcmp(path, "/proc/self/exe") ? __inspector_own_path() : 0;
  return own ? own : path;
}

REPLACEMENT ssize_t readlink(const char *path, char *into, size_t room) {
  const char *own = __inspector_true_path(path);
  if (own == path) return REAL(readlink)(path, into, room);
  room = strnlen(own, room);
  memcpy(into, own, room);
  return room;
}

REPLACEMENT char *realpath(const char *path, char *into) {
  return ((__typeof__(realpath) *)dlvsym(RTLD_NEXT, "realpath", "GLIBC_2.3"))(__inspector_true_path(path), into);
}

/* For a library that other code has loaded. Gives whether the guest has it. */
EXPORTED int __inspector_bind_module(struct stand_in *library) {
  void *handle = in_guest ? __inspector_open_module(library->identity, 0) : 0;
  if (in_guest && !handle) __inspector_unforeseen_module(library->path);
  for (struct export *each = library->exports; handle && each->name; each++)
    each->address = __inspector_module_symbol(handle, each->name);
  return !!handle;
}
