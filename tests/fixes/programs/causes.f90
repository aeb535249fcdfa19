! A comment on a racing line gives its cause, with the operator or distance.
module work
  real(8) :: a(48) = 1, b(48) = 2
  integer :: bins(4) = 0
contains
  subroutine saved(i)
    integer, intent(in) :: i
    real(8) :: square = 0
    square = i * i ! static-local
    b(i) = square
  end subroutine
  function label(n) result(text)
    integer, intent(in) :: n
    character(:), allocatable :: text
    text = repeat('x', n)
  end function
  subroutine measure(i)
    integer, intent(in) :: i
    character(:), allocatable :: name
    name = label(i) ! hidden-static
    a(i) = len(name)
  end subroutine
end module

program causes
  use work
  real(8) :: t, total, most
  logical :: any_large
  integer :: i, k
  total = 0; most = 0; any_large = .false.
  !$omp parallel do private(k)
  do i = 1, 40
    T = a(i) + i ! temporary
    b(i) = t * t
    total = total + &
      b(i) ! reduction +
    most = MAX(most, b(i)) ! reduction max
    any_large = any_large .or. b(i) > 9 ! reduction .or.
    k = mod(i, 4) + 1
    if (i > 1) bins(k) = bins(k) + 1 ! scatter +
  end do
  !$omp parallel do
  do 10 i = 1, 40
    a(i) = a(i + 2) ! carried-dependence 2
10 continue
  !$omp parallel
  !$omp do
  do i = 1, 40
    a(i) = i ! nowait
  end do
  !$omp end do nowait
  !$omp do
  do i = 1, 40
    b(i) = a(41 - i)
  end do
  !$omp end parallel
  !$omp parallel do
  do i = 1, 40
    call saved(i)
    call measure(i)
  end do
  print *, total, most, any_large, bins
  print '(a)', 'done'
end program
