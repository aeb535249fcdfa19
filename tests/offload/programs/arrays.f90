! Only the lines with a `bad:` comment are wrong.
module constants
  integer :: table(4) = [1, 2, 3, 4]
  !$omp declare target(table)
contains
  subroutine scale(x, n)
    integer :: n, i
    real :: x(n)
    !$omp target teams distribute parallel do map(x)
    do i = 1, n
      x(i) = 2 * x(i)
    end do
  end subroutine

  subroutine shift(x)
    real :: x(:)
    integer :: i
    !$omp target map(x)
    do i = 1, size(x)
      x(i) = x(i) + 1
    end do
    !$omp end target
  end subroutine

  subroutine negate(x)
    real, allocatable :: x(:)
    !$omp target map(x(1:4))
    x(2) = -x(2)
    !$omp end target
  end subroutine
end module

program arrays
  use constants
  real, allocatable :: a(:), b(:)
  real :: c(16), d(16), total
  integer :: i
  allocate(a(16), b(16))
  a = 1; b = 1; c = 1; d = 1

  !$omp target enter data map(to: a)
  call scale(a, 16)
  call shift(a)
  !$omp target update from(a(2:3))
  if (a(2) /= 3) stop 1
  !$omp target exit data map(from: a)
  call negate(a)
  if (sum(a) /= 42) stop 2

  !$omp target map(to: b)
  b(2) = 5
  !$omp end target
  total = b(2) ! bad: Change that to `map(tofrom: b)`
  print *, total

  !$omp target map(from: c)
  c(1) = c(2) ! bad: Change that to `map(tofrom: c)`
  !$omp end target

  !$omp target teams distribute parallel do map(d(1:8))
  do i = 1, 16
    d(i) = 0 ! bad: Widen the section
  end do

  !$omp target
  !$omp parallel do reduction(+: total) ! bad: Add `map(tofrom: total)`
  do i = 1, 16
    total = total + i
  end do
  !$omp end target

  table(1) = 9
  !$omp target map(from: total)
  total = table(1) ! bad: target update to(table)
  !$omp end target
end program
