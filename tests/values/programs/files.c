#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int from_file = 0, from_input = 0, reread = 0, scale = getenv("FILES_SCALE") ? 2 : 1;
  char secret[32];
  FILE *input = fopen("input.txt", "r"), *log = fopen("log.txt", "a"), *scratch = tmpfile();
  if (fscanf(input, "%d %31s", &from_file, secret) != 2 || scanf("%d", &from_input) != 1) return 2;
  fprintf(log, "one run\n");
  fclose(log);
  fprintf(scratch, "%d", from_file + from_input);
  rewind(scratch);
  if (fscanf(scratch, "%d", &reread) != 1) return 2;
  printf("result %d\n", reread * scale); // print
  if (count > 1 && system("true")) return 2;
  for (volatile int i = 0; i < 100; i++) {}
  return 0; // last
}
