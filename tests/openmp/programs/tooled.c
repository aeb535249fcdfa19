/* For a tool to watch. With an argument, two threads race, though each calls the runtime in between. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int shared;

int main(int count, char **arguments) {
  int sum = 0;
#pragma omp parallel
  {
    if (count > 1 && omp_get_thread_num() == 1)
      usleep(1000);
    if (count > 1 && omp_get_thread_num() == 0)
      shared = 1;
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 2; i++)
#pragma omp atomic
      sum++;
    if (count > 1 && omp_get_thread_num() == 1)
      shared = 2;
#pragma omp barrier
  }
  printf("= %d %d\n", sum, omp_control_tool(omp_control_tool_flush, 4, 0));
}
