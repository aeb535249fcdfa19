/* What a library's stand-in, stand_in.c and the guest share. inspector/projects/stand_in.py writes the first. */
#pragma once

struct stand_in {
  void *gate; /* its functions jump here, with their own address in %r11 */
  const char *identity, *path;
  struct export { const char *name; void *address; } exports[]; /* up to one with no name */
};

/* Of a program that we did not build. */
struct host {
  _Atomic int is_served;
  void *tls;                      /* of the thread that loaded the first library */
  void *gate;                     /* the guest sets these two */
  int (*bind)(struct stand_in *);
};
