#include <omp.h>
#include <stdio.h>
#include <string.h>

#define IS(name) !strcmp(arguments[1], name)

static void show(void) {
  if (!omp_get_thread_num()) printf("team of %d\n", omp_get_num_threads());
}

int main(int count, char **arguments) {
  if (IS("fatal")) {
#pragma omp parallel num_threads(strict : 4) severity(fatal) message("need four") // fatal
    show();
  }
  if (IS("default")) {
#pragma omp parallel sections num_threads(strict : 4) // default
    { puts("section"); }
  }
  if (IS("warning")) {
#pragma omp parallel for num_threads(strict : 4) severity(warning) message("need four")
    for (int i = 0; i < 4; i++) show();
  }
  if (IS("serial")) {
#pragma omp parallel num_threads(strict : 4) if (count > 5)
    show();
#pragma omp parallel num_threads(4)
    show();
  }
  if (IS("nested")) {
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(strict : 4) // nested
    show();
  }
  if (IS("teams")) {
#pragma omp teams num_teams(1) thread_limit(2)
#pragma omp parallel num_threads(strict : 4) // teams
    show();
  }
}
