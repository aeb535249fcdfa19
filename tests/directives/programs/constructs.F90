! Each directive says whether a run with no arguments reaches it.
module work
  integer :: cells(64), total
contains
  subroutine fill(n)
    integer :: n, i
    !$omp do schedule(static) ! ran
    do i = 1, n
      cells(i) = i
    enddo
    !$omp enddo nowait
  end subroutine

  integer(kind=4) function unused(n) result(sum)
    sum = 0
    !$omp simd reduction(+:sum) ! never
    do i = 1, n; sum = sum + cells(i); end do
  end function
end module

program constructs
  use work
  integer :: arguments, i, j
  arguments = command_argument_count()
  !$OMP PARALLEL NUM_THREADS(2) & ! ran
  !$omp& default(shared)
  call fill(64)
  !$omp barrier ! ran
  if (arguments > 1) then
    !$omp critical (update) ! never
    total = total * 3
    !$omp end critical (update)
    !$omp barrier ! never
  end if
  !$omp atomic ! ran
  total = total + 1
  !$omp sections ! ran
  !$omp section ! ran
  cells(1) = 0
  !$omp section ! ran
  cells(2) = 0
  !$omp end sections
  !$omp workshare ! ran
  cells = cells + 1
  !$omp end workshare
  !$omp end parallel
  if (arguments > 2) then
    !$omp parallel do private(j) ! never
    outer: do i = 1, 8
      do j = 1, 8
        cells(8 * i + j - 8) = j
      end do
    end do outer
  end if
#ifdef ABSENT
  !$omp barrier
#endif
  print *, "!$omp barrier", total
end program
