/* The functions that glibc keeps out of libc.so.6, in an archive that only its development package has. */

extern void *__dso_handle __attribute__((visibility("hidden")));
int __cxa_atexit(void (*handler)(void *), void *argument, void *module);
int __cxa_at_quick_exit(void (*handler)(void *), void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module);

#define FALLBACK __attribute__((weak, visibility("hidden")))

FALLBACK int atexit(void (*handler)(void)) {
  return __cxa_atexit((void (*)(void *))handler, 0, &__dso_handle);
}

FALLBACK int at_quick_exit(void (*handler)(void)) {
  return __cxa_at_quick_exit((void (*)(void *))handler, &__dso_handle);
}

FALLBACK int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  return __register_atfork(prepare, parent, child, &__dso_handle);
}
