program handover
  use omp_lib
  integer :: before, count, seen
  count = 0
  print *, 'begun'
  !$omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) before = 1
  !$omp critical
  count = count + 1
  !$omp end critical
  if (omp_get_thread_num() == 1) seen = before
  !$omp end parallel
end program
