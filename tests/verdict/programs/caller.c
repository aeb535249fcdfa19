#include <string.h>
void serial(void), region(void), orphaned(void);

int main(int count, char **arguments) {
  if (!strcmp(arguments[1], "serial")) serial();
  if (!strcmp(arguments[1], "region")) region();
  if (!strcmp(arguments[1], "orphaned")) {
#pragma omp parallel
    orphaned();
  }
}
