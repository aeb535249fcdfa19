// Each rank polls in vain, and rank 0 gives up after a while if there is an argument.
#include <mpi.h>

int main(int count, char **arguments) {
  int rank, in, has_come = 0;
  MPI_Request request;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank) {
    while (!has_come) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);  // rank 1 waits
    MPI_Recv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  } else {
    MPI_Irecv(&in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    for (double start = MPI_Wtime(); !has_come && (count == 1 || MPI_Wtime() < start + 2);)
      MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);  // rank 0 waits
    MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
