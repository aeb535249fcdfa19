/* What programs ask of the system besides reading and writing. */
#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int main(void) {
  char word[8] = "";
  umask(077);
  printf("mask %o\n", umask(022));
  mkdir("folder", 0700);
  FILE *file = fopen("folder/note", "w");
  fputs("noted", file);
  fclose(file);
  struct stat status;
  chmod("folder/note", 0640);
  stat("folder/note", &status);
  if (freopen("folder/note", "r", stdin) && scanf("%7s", word))
    printf("%s, mode %o\n", word, status.st_mode);
  DIR *folder = opendir("folder");
  for (struct dirent *entry; (entry = readdir(folder));)
    if (entry->d_name[0] != '.')
      printf("%s %d\n", entry->d_name, entry->d_ino == status.st_ino);

  int ends[2];
  if (!pipe(ends) && write(ends[1], "piped", 6) && read(ends[0], word, 6))
    puts(word);

  struct timespec resolution;
  cpu_set_t cpus;
  clock_getres(CLOCK_MONOTONIC, &resolution);
  sched_getaffinity(0, sizeof cpus, &cpus);
  printf("%d %d %d %d %d\n", resolution.tv_nsec > 0, sched_setaffinity(0, sizeof cpus, &cpus), sched_getcpu() >= 0,
         getppid() > 0, sysconf(_SC_PHYS_PAGES) > 0);

  signal(SIGINT, SIG_IGN);
  raise(SIGINT);
  raise(SIGCHLD);
  printf("still here %d\n", signal(SIGINT, SIG_DFL) == SIG_IGN);
}
