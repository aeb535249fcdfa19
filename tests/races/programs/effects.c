/* Takes the racing iterations from its input, and leaves marks that would show if it ran twice. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int cells[100];

static int number_in(const char *name) {
  int number = -1;
  FILE *file = fopen(name, "r");
  if (!file || fscanf(file, "%d", &number) != 1) exit(9);
  fclose(file);
  return number;
}

static void put(const char *name, const char *mode, int number) {
  FILE *file = fopen(name, mode);
  fprintf(file, "%d\n", number);
  fclose(file);
}

int main(int count, char **arguments) {
  const char *when = count > 1 ? arguments[1] : "";
  int first, second = number_in("counter") + number_in("doomed");
  if (scanf("%d", &first) != 1) return 8;
  put("counter", "w", number_in("counter") + 1);
  put("log", "a", first);
  if (unlink("doomed") || rename("old", "new")) return 7;
  put("old", "w", 2);
  if (!strcmp(when, "before")) system("echo started >> log");
  fprintf(stderr, "begun\n");
#pragma omp parallel for
  for (int i = 0; i < 100; i++) cells[i == second ? first : i] = i;
  if (!strcmp(when, "after")) system("echo started >> log");
  puts("done");
}
