! Three static loops in one region. The last is a triangle.
program static_loops
  use omp_lib
  integer :: i, j, blocks(10), pairs(10)
  real(8) :: sums(1000) = 0
  !$omp parallel private(j)
  !$omp do
  do i = 1, 10
    blocks(i) = omp_get_thread_num()
  end do
  !$omp do private(i), SCHEDULE(static, 2), &
  !$omp& private(j)  ! a comment
  do i = 1, 10
    pairs(i) = omp_get_thread_num()
  end do
  !$omp end do nowait
  !$omp barrier
  !$omp do schedule(static)
  do i = 1, 1000
    do j = 1, i
      sums(i) = sums(i) + 1d0 / j
    end do
  end do
  !$omp end parallel
  print '(10i1)', blocks, pairs
  print *, sum(sums)
end program
