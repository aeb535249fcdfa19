/* Prints what each build and run option gave it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef GREETING
#define GREETING 0
#endif

int main(int count, char **words) {
  char input[80] = "", folder[4096];
  const char *colour = getenv("COLOUR");
  if (!fgets(input, sizeof input, stdin))
    input[0] = 0;
  printf("greeting %d\n", GREETING);
  printf("threads %d\n", omp_get_max_threads());
  printf("last argument %s\n", count > 1 ? words[count - 1] : "none");
  printf("colour %s\n", colour ? colour : "none");
  printf("folder %s\n", getcwd(folder, sizeof folder));
  printf("input %s\n", input);
  return 3;
}
