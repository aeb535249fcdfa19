#include <omp.h>
#include <stdio.h>

int main(int count, char **arguments) {
  char typed[32], noted[32];
  if (count != 3 || scanf("%31s", typed) != 1 || !fgets(noted, sizeof noted, fopen("note.txt", "r")))
    return 1;
  printf("%s %s %s %s %d\n", arguments[1], arguments[2], typed, noted, omp_get_max_threads());
}
