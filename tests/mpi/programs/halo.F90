! With -DF08 it uses the newer binding.
program halo
#ifdef F08
  use mpi_f08
  type(MPI_Request) :: requests(2)
#else
  use mpi
  integer :: requests(2)
#endif
  integer :: rank, level, error, i, total, size
  integer, asynchronous :: u(0:9)
  integer :: v(8)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  u = rank + 1
  call MPI_Irecv(u(0), 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error) ! receives
  call MPI_Isend(u(8), 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
  !$omp parallel do
  do i = 1, 8
    v(i) = u(i - 1) + u(i + 1) ! reads
  end do
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  total = u(0)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0)', total
  !$omp parallel num_threads(2) private(size, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error) ! any thread
  !$omp end parallel
  call MPI_Finalize(error)
end program
