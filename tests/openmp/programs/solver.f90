! Fortran's directives, and the routines as Fortran calls them.
program solver
  use omp_lib
  implicit none
  integer, parameter :: n = 120
  integer :: i, total, counted, depth, chunk
  integer(omp_sched_kind) :: schedule
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest
  real(8) :: a(n), b(n)
  character(len=12) :: text

  call omp_init_lock(lock)
  call omp_init_nest_lock(nest)
  call omp_set_schedule(omp_sched_guided, 4)
  call omp_get_schedule(schedule, chunk)
  total = 0
  counted = 0
  !$omp parallel
  !$omp do schedule(runtime) reduction(+:total)
  do i = n, 1, -1
    a(i) = i
    total = total + i
  end do
  !$omp workshare
  b = 2 * a + 1
  !$omp end workshare
  call omp_set_lock(lock)
  counted = counted + omp_get_thread_num()
  call omp_unset_lock(lock)
  !$omp single
  !$omp task shared(depth)
  call omp_set_nest_lock(nest)
  depth = omp_test_nest_lock(nest)
  !$omp end task
  !$omp taskwait
  print *, omp_get_num_threads(), omp_get_team_size(1), omp_in_parallel(), depth
  !$omp end single
  !$omp end parallel
  ! Threads switch in the middle of these statements, while the library holds the unit.
  !$omp parallel private(text)
  write (text, '(i4)') omp_get_num_threads()
  print *, omp_get_level(), text, omp_get_num_threads()
  flush (6)
  !$omp end parallel
  call omp_set_num_threads(3_8)
  call omp_set_dynamic(.false.)
  i = omp_capture_affinity(text, "%0.3n of %N")
  print *, schedule, chunk, total, sum(b), counted, omp_get_max_threads(), omp_get_dynamic(), i, "<" // text // ">"
  print *, omp_get_wtime() > 0
end program
