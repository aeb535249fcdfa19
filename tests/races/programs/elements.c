/* Each `names:` comment gives the element of the race on its line, and the label of its origin. */
#include <stdio.h>
#include <stdlib.h>

#define TWICE _Pragma("omp parallel num_threads(2)")

struct cell { char flag; double mass, velocity[3]; };
struct mesh { int count; struct cell *cells; float *weights; };
struct packet { int length; short words[]; };
union either { int whole; char bytes[4]; };

int cube[3][4][5]; // cube
struct cell cells[7]; // cells
union either either; // either

static void *checked_malloc(size_t size) {
  void *block = malloc(size);
  if (!block) abort();
  return block;
}

static double *from_one(int count) {
  double *block = malloc(count * sizeof *block); // shifted
  block -= 1;
  return block;
}

static void build(struct mesh *mesh) {
  mesh->cells = (struct cell *)calloc(9, sizeof(struct cell)); // mesh
}

__attribute__((noinline)) static void poke(double *target) {
  *target = 1; // names: density[415] density
}

static void globals(void) {
  static long counts[6]; // counts
  TWICE
  cube[2][1][3] = 1; // names: cube[2][1][3] cube
  TWICE
  cells[5].velocity[2] = 1; // names: cells[5].velocity[2] cells
  TWICE
  counts[4] = 1; // names: counts[4] counts
  TWICE
  either.bytes[2] = 1; // names: either either
}

static void locals(int n) {
  int total = 0; // total
  short table[4][6]; // table
  struct cell one; // one
  double field[n][n + 2]; // field
  TWICE
  total = 1; // names: total total
  TWICE
  table[3][1] = 1; // names: table[3][1] table
  TWICE
  one.mass = 1; // names: one.mass one
  TWICE
  field[2][5] = 1; // names: field[2][5] field
}

static void scopes(void) {
  {
    int first[8]; // first
    TWICE
    first[1] = 1; // names: first[1] first
  }
  {
    long second[4]; // second
    TWICE
    second[3] = 1; // names: second[3] second
  }
}

static void on_a_workers_stack(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    int sums[5]; // sums
    for (int task = 0; task < 2; task++) {
#pragma omp task shared(sums)
      sums[3] = task; // names: sums[3] sums
    }
#pragma omp taskwait
  }
}

/* Nobody waits for the detector this late, and the memory is gone by the time that it reports. */
__attribute__((noinline)) static void late(int step) {
  int history[9]; // history
  float *scratch = malloc(64 * sizeof(float)); // scratch
  TWICE
  if (step == 20) history[7] = 1; // names: history[7] history
  TWICE
  if (step == 20) scratch[33] = 1; // names: scratch[33] scratch
  free(scratch);
}

static void heap(void) {
  double *flux = calloc(1000, 8), *density = calloc(1000, 8); // density
  int *wrapped = checked_malloc(10 * sizeof(int)); // wrapped
  double (*matrix)[8] = malloc(5 * sizeof *matrix); // matrix
  struct cell *single = malloc(sizeof *single); // single
  struct packet *packet = malloc(sizeof *packet + 20); // packet
  double *shifted = from_one(4);
  int **rows = malloc(4 * sizeof *rows);
  for (int row = 0; row < 4; row++) rows[row] = malloc(6 * sizeof(int)); // rows
  struct mesh mesh;
  build(&mesh);
  TWICE
  poke(density + 415);
  TWICE
  wrapped[9] = 1; // names: wrapped[9] wrapped
  TWICE
  matrix[3][2] = 1; // names: matrix[3][2] matrix
  TWICE
  single->velocity[1] = 1; // names: single->velocity[1] single
  TWICE
  packet->words[6] = 1; // names: packet->words[6] packet
  TWICE
  shifted[2] = 1; // names: shifted[] shifted
  TWICE
  rows[2][5] = 1; // names: rows[2][5] rows
  TWICE
  mesh.cells[8].mass = 1; // names: mesh.cells[8].mass mesh
}

static void swapped(void) {
  int *old = calloc(8, sizeof(int)); // old
  int *fresh = calloc(8, sizeof(int)), *spare = old;
  old = fresh, fresh = spare, spare = NULL;
  TWICE
  fresh[2] = old[2]; // names: fresh[2] old
}

/* The variable that got the block has moved on, so the line's own name is all that is sure. */
static void moved_on(int step) {
  int *cursor = calloc(8, sizeof(int)); // cursor
  cursor += 2;
  TWICE
  if (step == 20) cursor[1] = 1; // names: cursor[] cursor
  long *first = NULL;
  for (int i = 0; i < 2; i++) {
    long *each = calloc(4, sizeof(long)); // each
    if (!i) first = each;
  }
  TWICE
  if (step == 20) first[3] = 1; // names: first[] each
}

int main(int count, char **arguments) {
  globals();
  locals(count + 3);
  scopes();
  on_a_workers_stack();
  for (int step = 0; step < 30; step++) late(step), moved_on(step);
  heap();
  swapped();
  puts("done");
}
