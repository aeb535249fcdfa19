/* A comment names the finding that its line must get. With an argument, it ends in a wrong free. */
#include <malloc.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node { int key, value; };
static _Alignas(16) char outside[32];
volatile int n = 40;

int main(int count, char **arguments) {
  double *field = calloc(n, sizeof *field), *next = malloc(n * sizeof *next), sum = 0;
  struct node *nodes = calloc(3, sizeof *nodes);
  int *gone = calloc(n, sizeof *gone), *grown = calloc(n, sizeof *grown), *stale = grown;
  free(gone); // freed
  grown = realloc(grown, 2 * n * sizeof *grown);
#pragma omp parallel reduction(+ : sum)
  {
#pragma omp for
    for (int i = 0; i <= n; i++) next[i] = i; // out-of-bounds next[40]
#pragma omp for
    for (int i = 0; i < n; i++) sum += field[i - 1]; // out-of-bounds field[-1]
#pragma omp for
    for (int i = 0; i < n; i++) sum += gone[i]; // use-after-free gone[0]
    sum += stale[n / 2];                        // use-after-free
    if (omp_get_thread_num() == 3) sum += nodes[omp_get_thread_num()].value; // out-of-bounds nodes[3].value
    char *label = malloc(n / 8);
    snprintf(label, n, "%05d", n); // out-of-bounds
    free(label);
    sum += rand(); // shared-generator
#pragma omp single
    sum += random();

    /* The C library frees one of our blocks, and gives its place to a longer one of its own. */
    char *line = malloc(8), text[80];
    size_t room = 8;
    memset(text, 'x', sizeof text);
    FILE *file = fmemopen(text, sizeof text, "r");
    for (long length = getline(&line, &room, file); length > 0; length--) sum += line[length - 1];
    fclose(file), free(line);
    char *roomy = malloc(3);
    memset(roomy, 1, malloc_usable_size(roomy));
    free(roomy);
  }
  puts(sum ? "done" : "");
  if (count > 1) {
    void *volatile wrong[] = {gone, field + 2, outside, &sum};
    free(wrong[atoi(arguments[1])]); // wrong free
  }
}
