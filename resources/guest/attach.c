/* The dynamic loader puts this into every process of a project's command (LD_AUDIT), before any other code runs.
   It hands a program or a library that the wrappers built to the simulator, and a compiler that was started by its
   full path to the wrappers. It has no C library, so that it costs other processes next to nothing.
   inspector/engine/meeting.py is the other end of its socket. */
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { ANSWER_BYTES = 1 << 14, MOST_WORDS = 64 };

static struct sockaddr_un session = {AF_UNIX};
static long session_bytes;
static char answer[ANSWER_BYTES];

static long call(long number, long first, const void *second, long third, long last) {
  register long fourth __asm__("r10") = last, fifth __asm__("r8") = 0, sixth __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  return number;
}

static long length(const char *text) {
  long count = 0;
  while (text[count]) count++;
  return count;
}

/* What follows the prefix, or null. */
static const char *after(const char *prefix, const char *text) {
  while (*prefix)
    if (*prefix++ != *text++) return 0;
  return text;
}

static const char *variable(char **environment, const char *name_and_sign) {
  const char *value = 0;
  while (*environment && !value) value = after(name_and_sign, *environment++);
  return value;
}

static int read_at(long file, void *into, long size, long offset) {
  return call(SYS_pread64, file, into, size, offset) == size;
}

static int has_records(const char *path) {
  long file = call(SYS_open, (long)path, (void *)(O_RDONLY | O_CLOEXEC | O_NONBLOCK), 0, 0), found = 0;
  Elf64_Ehdr header;
  Elf64_Shdr names, section;
  char name[sizeof SECTION];
  if (file < 0) return 0;
  if (read_at(file, &header, sizeof header, 0) && after(ELFMAG, (char *)header.e_ident) &&
      read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names))
    for (long index = header.e_shnum; !found && index-- > 0;)
      found = read_at(file, &section, sizeof section, header.e_shoff + index * sizeof section) &&
              section.sh_type == SHT_PROGBITS && !section.sh_flags &&
              read_at(file, name, sizeof name, names.sh_offset + section.sh_name) && after(SECTION, name) &&
              !name[sizeof name - 1];
  call(SYS_close, file, 0, 0, 0);
  return found;
}

static int transfer(long number, long socket, const void *data, long size) {
  for (long done; size > 0; data = (const char *)data + done, size -= done)
    if ((done = call(number, socket, data, size, MSG_NOSIGNAL)) == -4 /* EINTR */)
      done = 0;
    else if (done <= 0)
      return 0;
  return 1;
}

/* Each message follows its size. Gives the socket, or -1 if there is no answer. */
static long ask(const char *question, int flags) {
  long socket = call(SYS_socket, AF_UNIX, (void *)(long)(SOCK_STREAM | flags), 0, 0);
  uint32_t size = __builtin_bswap32(length(question));
  if (!call(SYS_connect, socket, &session, session_bytes, 0) && transfer(SYS_sendto, socket, &size, 4) &&
      transfer(SYS_sendto, socket, question, length(question)) && transfer(SYS_recvfrom, socket, &size, 4) &&
      (size = __builtin_bswap32(size)) && size < ANSWER_BYTES - 1 && transfer(SYS_recvfrom, socket, answer, size)) {
    answer[size] = answer[size + 1] = 0;
    return socket;
  }
  call(SYS_close, socket, 0, 0, 0);
  return -1;
}

/* Runs `first`, which ends in an empty string, and then `rest`. */
static void replace_process(char **first, char **rest, char *setting, char **environment) {
  long words = 0, variables = 0;
  while (rest[words]) words++;
  while (environment[variables]) variables++;
  char *command[MOST_WORDS + words + 1], *all[variables + 2], **next = command;
  while (*first) *next++ = *first++;
  while ((*next++ = *rest++)) continue;
  for (all[0] = setting, next = all + !!setting; (*next++ = *environment++);) continue;
  call(SYS_execve, (long)command[0], command, (long)all, 0);
}

/* The answer is a variable to set, and then the engine's command. It gets the socket's number. */
static void become_engine(char **arguments, char **environment) {
  long socket = ask("", 0), count = 0;
  char *words[MOST_WORDS], digits[24], *number = digits + sizeof digits;
  if (socket < 0) return;
  for (char *word = answer; *word && count < MOST_WORDS - 2; word += length(word) + 1) words[count++] = word;
  for (*--number = 0; *--number = '0' + socket % 10, socket /= 10;) continue;
  words[count] = number, words[count + 1] = 0;
  replace_process(words + 1, arguments, words[0], environment);
  call(SYS_exit_group, 126, 0, 0, 0);
}

/* A target may stand before the name, and a version after it. */
static int is_compiler(const char *path) {
  const char *name = path;
  for (const char *next = path; *next; next++)
    if (*next == '/') name = next + 1;
  for (const char *start = name; *start; start++)
    for (const char *driver = DRIVERS, *rest; *driver && (start == name || start[-1] == '-'); driver += length(driver) + 1)
      if ((rest = after(driver, start))) {
        while (*rest == '-' || *rest == '.' || (*rest >= '0' && *rest <= '9')) rest++;
        if (!*rest) return 1;
      }
  return 0;
}

static char *executed_path(char **environment) {
  while (*environment++) continue;
  Elf64_auxv_t *entry = (Elf64_auxv_t *)environment;
  while (entry->a_type && entry->a_type != AT_EXECFN) entry++;
  return (char *)entry->a_un.a_val;
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
  const char *name = variable(environment, SESSION "="), *wrapper = variable(environment, WRAPPERS "=");
  char *path = executed_path(environment);
  if (wrapper && count && path && is_compiler(arguments[0]) && is_compiler(path))
    replace_process((char *[]){(char *)wrapper, path, 0}, arguments + 1, 0, environment);
  if (!name || length(name) >= (long)sizeof session.sun_path - 1) return;
  for (long index = 0; name[index]; index++) session.sun_path[index + 1] = name[index];
  session_bytes = sizeof session.sun_family + 1 + length(name);
  if (has_records("/proc/self/exe")) become_engine(arguments, environment);
}

unsigned la_version(unsigned version) { return 1; }

/* The loader is about to open this file as a library. The answer is another to open in its place. */
char *la_objsearch(const char *path, uintptr_t *cookie, unsigned flag) {
  const char *slash = path;
  while (*slash && *slash != '/') slash++;
  long socket = session_bytes && *slash && !after(AS_IT_IS, path) && has_records(path) ? ask(path, SOCK_CLOEXEC) : -1;
  if (socket < 0) return (char *)path;
  call(SYS_close, socket, 0, 0, 0);
  return answer;
}
