! Races through the Fortran runtime and BLAS. Each statement that has none touches memory beside one.
program calls
  implicit none
  integer, parameter :: n = 40
  real(8), allocatable :: a(:, :), b(:, :), c(:, :), columns(:, :), noise(:), y(:), rows(:, :), tiles(:, :)
  character(16) :: line, own, lines(n)
  integer :: i, k, number
  real(8) :: total
  real(8), external :: ddot
  allocate(a(n, n), b(n, n), c(n, n), columns(n, n + 1), noise(n + 2), y(n + 3), rows(n, n + 4), tiles(n, n + 5))
  a = 1; b = 1; columns = 0; y = 0; rows = 1; tiles = 1; total = 0
  !$omp parallel do private(own, k) reduction(+:total)
  do i = 1, n
    write(line, '(i0)') i ! race: internal_write
    write(own, '(i0)') i
    write(lines(i), '(a)') trim(own)
    read(own, *) k
    read(own, *) number ! race: internal_read
    call random_number(noise) ! race: random
    call random_number(rows(i, :))
    call daxpy(n, 1d0, a(1, i), 1, y, 1) ! race: daxpy
    call dgemv('n', n, n, 1d0, a, n, b(1, i), 1, 0d0, columns(1, i), 1)
    call dscal(n, 2d0, rows(i, 1), n)
    total = total + ddot(n, rows(i, 1), n, a, 1)
  end do
  !$omp parallel sections
  c(:, :) = matmul(a, b) ! race: matmul
  !$omp section
  a(n, n) = 2 ! race: matmul
  !$omp end parallel sections
  !$omp parallel sections
  call dtrsm('L', 'L', 'N', 'U', n, n, 1d0, tiles, n, b, n) ! race: triangle
  !$omp section
  tiles(2, 2) = 2
  tiles(1, 2) = 2
  tiles(3, 2) = 2 ! race: triangle
  !$omp end parallel sections
  print '(a)', 'done'
end program
