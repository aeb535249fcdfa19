// Prints how much stack a call of each group of library functions takes, each in a process that has made none.
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <iconv.h>
#include <libintl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <cwchar>
#include <stdexcept>
#include <string>

static char room[1 << 18], text[1 << 16], needle[600];
static void *volatile kept;
static volatile double real, huge = 1e300;
static long numbers[1 << 16];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_t thread;
static timespec moment;
static time_t seconds;
static tm date;
static struct stat status;

static void measure(const char *name, void (*call)()) {
  if (fork()) return void(wait(nullptr));
  static ucontext_t outer, inner;
  std::fill(room, room + sizeof room, 'u');
  getcontext(&inner);
  inner.uc_stack = {room, 0, sizeof room}, inner.uc_link = &outer;
  makecontext(&inner, call, 0);
  swapcontext(&outer, &inner);
  char *touched = std::find_if(room, room + sizeof room, [](char each) { return each != 'u'; });
  dprintf(1, "%s %td\n", name, room + sizeof room - touched);
  _exit(0);
}

#define CALL(name, ...) measure(#name, [] { __VA_ARGS__; })
#define DIGITS(count) (memset(text, '7', count), text[1] = '.', text)

int main() {
  static auto order = [](const void *, const void *) { return 1; };
  CALL(memmove, memmove(text + 1, text, 50000));
  CALL(strcasecmp, real = strcasecmp(text, needle));
  CALL(strcspn, real = strcspn("abc", "0123456789defghijklmnopqrstuvwxyz"));
  CALL(strstr, memset(needle, '7', 599), kept = strstr(DIGITS(5000), needle));
  CALL(memmem, memset(needle, '7', 599), kept = memmem(DIGITS(5000), 5000, needle, 599));
  CALL(strtol, real = strtol("12345", nullptr, 0));
  CALL(strtod, real = strtod(DIGITS(5000), nullptr));
  CALL(getenv, kept = getenv("HOME"));
  CALL(open, close(open("/", O_RDONLY)));
  CALL(stat, stat("/", &status));
  CALL(remove, remove("/no/such/file"));
  CALL(sigaction, static struct sigaction action; sigaction(SIGUSR1, &action, &action));
  CALL(clock_gettime, clock_gettime(CLOCK_MONOTONIC, &moment));
  CALL(arc4random_buf, arc4random_buf(text, 64));
  CALL(getcwd, kept = getcwd(nullptr, 0));
  CALL(opendir, kept = readdir(opendir("/")));
  CALL(pthread_cond_timedwait, pthread_mutex_lock(&mutex), pthread_cond_timedwait(&condition, &mutex, &moment));
  CALL(pthread_once, pthread_once(&once, [] {}));
  CALL(pthread_create, pthread_create(&thread, nullptr, [](void *none) { return none; }, nullptr));
  CALL(sin, real = sin(huge));
  CALL(tan, real = tan(huge));
  CALL(jn, real = jn(5, huge) + yn(5, 1e22));
  CALL(tgamma, real = tgamma(-huge / 7e298) + lgamma(-huge / 3e299));
  CALL(pow, real = pow(huge, 0.3));
  CALL(malloc, kept = malloc(100), kept = realloc(kept, 1 << 24), free(kept));
  CALL(_Znwm, kept = new char[1 << 20]);
  CALL(fopen, FILE *file = fopen("/dev/null", "w+"); fwrite(text, 1, 9000, file), fseek(file, 0, 0), fclose(file));
  CALL(qsort, qsort(numbers, 1 << 16, 8, order), qsort(numbers, 127, 8, order));
  CALL(snprintf, snprintf(text, sizeof text, "%s %1000d %.690f", "a", 1, DBL_MAX));
  CALL(fprintf, fprintf(stderr, "%s %1000d %.690f", "a", 1, DBL_MAX));
  CALL(strerror, setlocale(LC_ALL, "C.UTF-8"), kept = strerror(2));
  CALL(perror, perror("a"));
  CALL(gettext, kept = gettext("a"));
  CALL(newlocale, kept = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr));
  CALL(localtime_r, setenv("TZ", "Europe/Paris", 1), localtime_r(&seconds, &date));
  CALL(sysconf, real = sysconf(_SC_NPROCESSORS_ONLN) + sysconf(_SC_PHYS_PAGES));
  CALL(gethostname, gethostname(text, 100));
  CALL(tcsetattr, static termios mode; tcgetattr(-1, &mode), tcsetattr(-1, 0, &mode));
  CALL(signal, signal(SIGUSR1, SIG_IGN), raise(SIGUSR1));
  CALL(posix_fallocate, posix_fallocate(-1, 0, 1));
  CALL(inet_pton, inet_pton(AF_INET6, "::ffff:1.2.3.4", text));
  CALL(inet_ntop, inet_ntop(AF_INET6, DIGITS(16), needle, 100));
  CALL(getline, static char *line; static size_t size; getline(&line, &size, fopen("/etc/passwd", "r")));
  CALL(tmpfile, kept = tmpfile());
  CALL(getloadavg, static double load; getloadavg(&load, 1));
  CALL(realpath, kept = realpath("/proc/self/exe", nullptr));
  CALL(strftime, setenv("TZ", "Europe/Paris", 1), strftime(text, sizeof text, "%c %Z %s %Ex %900Y", &date));
  CALL(strsignal, kept = strsignal(200));
  CALL(sscanf, static long double wide; sscanf(DIGITS(20000), "%Lf %[a-z]", &wide, needle));
  CALL(iconv_open, kept = iconv_open("UTF-16//TRANSLIT", "EUC-JP"));
  CALL(iconv, static char *from, *to; static size_t left = 9000, free = 50000; from = DIGITS(9000), to = text + 9000;
       iconv(iconv_open("ISO-2022-JP//TRANSLIT", "EUC-JP"), &from, &left, &to, &free));
  CALL(mbstowcs, setlocale(LC_ALL, "C.UTF-8"), real = mbstowcs(nullptr, DIGITS(9000), 0));
  CALL(putwc, setlocale(LC_ALL, "C.UTF-8"), putwc(0x20ac, stderr));
  CALL(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6resizeEmc,
       try { std::string(900, 'a').resize(1ul << 60, 'b'); } catch (...){});
  CALL(_ZNSt13runtime_errorC1EPKc, std::runtime_error(DIGITS(900)));
  CALL(__cxa_throw, try { throw std::runtime_error("a"); } catch (...){});
}
