module helpers
contains
  subroutine weigh(factor, n, result)
    real(8), intent(in) :: factor
    integer, intent(in) :: n
    real(8), intent(out) :: result
    integer :: k
    result = 0
    do k = 1, n
      result = result + factor * k ! uninitialised firstprivate(factor)
    end do
  end subroutine

  subroutine scaled(a, given)
    real(8) :: a(64), given
    integer :: i
    !$omp parallel do private(given)
    do i = 1, 64
      a(i) = given * i ! uninitialised firstprivate(given)
    end do
  end subroutine
end module

program unset
  use helpers
  implicit none
  real(8) :: a(64), scale, factor, table(4), previous, part
  complex(8) :: z
  integer :: i, j, last, kept
  logical :: is_first
  character(20) :: text
  scale = 2; factor = 3; table = 1; is_first = .true.
  !$omp parallel do private(scale, factor, table, last, previous, part, z) firstprivate(is_first) lastprivate(kept)
  do i = 1, 64
    a(i) = scale * i ! uninitialised firstprivate(scale)
    a(i) = a(i) + table(mod(i, 4) + 1) ! uninitialised firstprivate(table)
    call weigh(factor, 3, part)
    if (.not. is_first) a(i) = previous + part
    z = cmplx(i, 1, 8)
    a(i) = a(i) + real(z)
    is_first = .false.; previous = i; last = i; kept = i
  end do
  write (text, *) kept
  write (text, *) last ! uninitialised lastprivate(last)
  call scaled(a, scale)
  !$omp parallel do collapse(2)
  do i = 1, 2
    do j = 1, kept - 64
      stop 'an empty loop ran'
    end do
  end do
  print '(a)', 'done'
end program
