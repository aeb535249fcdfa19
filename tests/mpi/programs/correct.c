// Every kind of call, used rightly, beside threads that work close to the buffers.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
enum { N = 8, BIG = 1 << 18 };
int rank, size, other;

static void show(const char *what, const int *values, int count) {
  if (rank) return;
  printf("%s:", what);
  while (count--) printf(" %d", *values++);
  puts("");
}

static void halo(void) {
  static int grid[N][N];
  MPI_Datatype column;
  MPI_Type_vector(N, 1, N, MPI_INT, &column), MPI_Type_commit(&column);
  MPI_Request requests[2];
  MPI_Recv_init(&grid[0][0], 1, column, other, 0, WORLD, &requests[0]);
  MPI_Send_init(&grid[0][N - 1], 1, column, other, 0, WORLD, &requests[1]);
  MPI_Type_free(&column);
  for (int step = 0; step < 3; step++) {
    MPI_Startall(2, requests);
#pragma omp parallel for
    for (int row = 0; row < N; row++)
      for (int each = 1; each < N - 1; each++) grid[row][each] += grid[row][N - 1] + row;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int row = 0; row < N; row++) grid[row][N - 1] = grid[row][0] + grid[row][1] + rank;
  }
  MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
  show("halo", grid[3], N);
}

static void threads_wait_for_each_other(void) {
  int *in = calloc(BIG, sizeof *in), *out = calloc(BIG, sizeof *out), sums[2];
  MPI_Comm own[2];
  MPI_Comm_dup(WORLD, &own[0]), MPI_Comm_split(WORLD, 0, -rank, &own[1]);
  out[BIG - 1] = rank + 5;
#pragma omp parallel num_threads(2)
  {
    int number = omp_get_thread_num() ^ rank;
    if (omp_get_thread_num()) MPI_Ssend(out, BIG, MPI_INT, other, 1, WORLD);
    else MPI_Recv(in, BIG, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(&number, &sums[number], 1, MPI_INT, MPI_SUM, own[number]);
  }
  show("multiple", (int[]){in[BIG - 1], sums[0], sums[1]}, 3);
  MPI_Comm_free(&own[0]), MPI_Comm_free(&own[1]);
}

static void completions(void) {
  int in[4], out[4] = {1, 2, 3, 4}, index, count, done[4], flag = 0;
  MPI_Request receives[4], sends[4];
  MPI_Status status;
  for (int each = 0; each < 4; each++) {
    MPI_Irecv(&in[each], 1, MPI_INT, other, each, WORLD, &receives[each]);
    MPI_Isend(&out[each], 1, MPI_INT, other, each, WORLD, &sends[each]);
  }
#pragma omp parallel for
  for (int each = 0; each < 4; each++) MPI_Wait(&sends[each], MPI_STATUS_IGNORE), out[each] = 0;
  while (!flag) MPI_Test(&receives[3], &flag, &status);
  in[3]++;
  MPI_Waitany(4, receives, &index, &status), in[index]++;
  do {
    MPI_Waitsome(4, receives, &count, done, MPI_STATUSES_IGNORE);
    for (int each = 0; each < count; each++) in[done[each]]++;
  } while (count != MPI_UNDEFINED);
  MPI_Irecv(in, 4, MPI_INT, MPI_PROC_NULL, 0, WORLD, receives), in[0] += rank, MPI_Wait(receives, &status);
  MPI_Sendrecv_replace(in, 3, MPI_INT, other, 0, other, 0, WORLD, &status);
  MPI_Isend(in, 2, MPI_INT, other, 7, WORLD, sends);
  MPI_Probe(other, MPI_ANY_TAG, WORLD, &status);
#pragma omp parallel sections
  {
    MPI_Recv(out, 4, MPI_INT, other, status.MPI_TAG, WORLD, MPI_STATUS_IGNORE);
#pragma omp section
    out[3] = 9;  // beyond the message
  }
  MPI_Wait(sends, MPI_STATUS_IGNORE);
  show("completions", in, 4), show("probed", out, 4);
}

static void add(void *in, void *sum, int *count, MPI_Datatype *type) {
  for (int each = 0; each < *count; each++) ((int *)sum)[each] += ((int *)in)[each];
}

static void collectives(void) {
  int in[6] = {0}, out[4] = {rank + 1, rank + 2, rank + 3, rank + 4}, counts[] = {1, 2}, firsts[] = {0, 3};
  MPI_Request request;
  MPI_Op sum;
  MPI_Op_create(add, 1, &sum);
  MPI_Igatherv(out, counts[rank], MPI_INT, in, counts, firsts, MPI_INT, 0, WORLD, &request);
  in[1] = out[0];
  MPI_Wait(&request, MPI_STATUS_IGNORE), show("gatherv", in, 6);
  MPI_Bcast(in, 6, MPI_INT, 0, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, in, 6, MPI_INT, sum, WORLD), show("allreduce", in, 6);
  MPI_Reduce(out, rank ? NULL : in, 2, MPI_INT, MPI_MAX, 0, WORLD), show("reduce", in, 2);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD), show("alltoall", in, 4);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD), show("allgather", in, 4);
  MPI_Scatterv(out, counts, counts, MPI_INT, in, counts[rank], MPI_INT, 1, WORLD), show("scatterv", in, 2);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD), show("reduce_scatter", in, 1);
  MPI_Sendrecv(out, 1, MPI_INT, other, 0, in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE), show("sendrecv", in, 1);
}

static void windows_and_files(void) {
  static _Alignas(64) int exposed[2];  // MPICH 4.0 misplaces a window that is not aligned
  int out = rank + 7, in[2];
  MPI_Win window;
  MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &window);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {  // the other rank comes to its fence only after this
    if (!rank) MPI_Ssend(&out, 1, MPI_INT, other, 2, WORLD);
  } else {
    if (rank) MPI_Recv(in, 1, MPI_INT, other, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, window);
  }
  MPI_Put(&out, 1, MPI_INT, other, 1, 1, MPI_INT, window);
  MPI_Win_fence(0, window), out++;
  MPI_Win_free(&window), show("window", exposed, 2);

  MPI_File file;
  MPI_Request request;
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * sizeof out, &out, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file), MPI_Barrier(WORLD);
  MPI_File_iread_at(file, 0, in, 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE), in[0]++;
  MPI_File_close(&file), show("file", in, 2);
}

int main(int count, char **arguments) {
  int level;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  other = 1 - rank;
  halo(), threads_wait_for_each_other(), completions(), collectives(), windows_and_files();
  return MPI_Finalize();
}
