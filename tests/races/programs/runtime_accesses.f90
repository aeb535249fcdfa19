program runtime_accesses
  use omp_lib
  implicit none
  integer :: length, threads
  character(32) :: text
  threads = 2
  !$omp parallel num_threads(2) private(length)
  length = omp_capture_affinity(text, "%n") ! // race: affinity
  if (omp_get_thread_num() == 0) then
    threads = 3 ! // race: argument
  else
    call omp_set_num_threads(threads) ! // race: argument
  end if
  !$omp end parallel
  print "(a)", "done"
end program
