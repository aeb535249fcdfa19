// The argument is the thread level to ask for. At the end, the ranks wait for each other if there is a second one.
#include <mpi.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
int rank, other, in[4], out[4], grid[4][4], seen;

static void buffers(void) {
  MPI_Request requests[2];
  MPI_Irecv(in, 4, MPI_INT, other, 0, WORLD, &requests[0]);  // race: early_read
  MPI_Isend(out, 4, MPI_INT, other, 0, WORLD, &requests[1]);  // race: early_write
  out[2] = 1;  // race: early_write
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp master
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (omp_get_thread_num()) seen = in[3];  // race: early_read
  }
  MPI_Datatype column;
  MPI_Type_vector(4, 1, 4, MPI_INT, &column), MPI_Type_commit(&column);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    grid[1][0] = 1;
    grid[2][1] = 1;  // race: column
  } else {
    MPI_Bcast(&grid[0][1], 1, column, 0, WORLD);  // race: column
  }
}

int main(int count, char **arguments) {
  int level;
  MPI_Init_thread(NULL, NULL, atoi(arguments[1]), &level);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  buffers();
#pragma omp parallel num_threads(2)
  {
    int size;
    MPI_Wtime();
    MPI_Comm_size(WORLD, &size);  // any thread
    if (level == MPI_THREAD_MULTIPLE) MPI_Barrier(MPI_COMM_SELF);  // collective
  }
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num()) usleep(1000);
#pragma omp single
    MPI_Comm_rank(WORLD, &seen);  // by luck
  }
  if (count > 2 && rank) MPI_Recv(in, 1, MPI_INT, other, 3, WORLD, MPI_STATUS_IGNORE);  // rank 1 waits
  MPI_Finalize();  // rank 0 waits
}
