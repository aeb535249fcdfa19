! Most of these races are between two iterations, lanes or constructs that one thread runs.
module work
  use omp_lib
  implicit none(type, external)
  integer, parameter :: n = 64
  integer :: own(0:255), counter, lane
  !$omp threadprivate(counter)
  type mesh
    real(8), allocatable :: u(:, :)
  end type
contains
  subroutine neighbours(grid)
    type(mesh) :: grid
    integer :: i, j
    !$omp parallel do collapse(2) default(none) shared(grid)
    do j = 1, n
      do i = 1, 4
        if (i == 3 .and. j == 5) grid%u(i, j) = grid%u(i - 1, j) ! race: collapsed
        if (i == 2) grid%u(i, j) = 7 ! race: collapsed
      end do
    end do
  end subroutine

  subroutine tally(id, cell)
    integer, intent(in) :: id
    integer, intent(inout) :: cell
    own(id) = own(id) + 1
    cell = cell + 1 ! race: beside_the_thread_number
  end subroutine

  subroutine identities(a, b)
    integer :: a(0:), b(0:*), i, id, first, scratch(4)
    !$omp parallel private(id, first, scratch)
    id = omp_get_thread_num()
    first = -1
    !$omp master
    own(254) = 0
    !$omp end master
    !$omp do
    do i = 0, n - 1
      call tally(id, a(i / 2))
    end do
    !$omp do
    do 10 i = 0, n - 1
      if (first < 0) first = i
      own(first + 100) = i
      counter = counter + 1
      if (id == 0) own(255) = own(255) + 1
      scratch = i
      b(i / 2) = scratch(mod(i, 4) + 1) ! race: beside_what_is_carried
10  continue
    !$omp end parallel
  end subroutine

  subroutine schedules(a, b, c, width)
    integer :: a(0:), b(0:), c(0:), width, i
    !$omp parallel do schedule(static, 2)
    do i = 0, n - 1
      a(i / 2) = i
    end do
    !$omp parallel do schedule(static, width)
    do i = 0, n - 1
      a(i / width) = i
      b(mod(i, 8 * width)) = i ! race: chunks
    end do
    !$omp parallel do schedule(dynamic, 4)
    do i = 0, n - 1
      a(i / 4) = own(omp_get_thread_num())
      own(omp_get_thread_num()) = i
    end do
    !$omp parallel do schedule(guided)
    do i = 0, n - 1
      if (i < 2) c(0) = i ! race: guided
    end do
  end subroutine

  subroutine twice(x, y)
    integer, intent(in) :: x
    integer, intent(out) :: y
    y = 2 * x
  end subroutine

  subroutine lanes(a)
    integer :: a(0:), local(0:n), i, total, copy, sums
    total = 0
    sums = 0
    local = 1
    !$omp simd
    do i = 1, n
      local(i) = local(i - 1) + 1 ! race: simd_local
    end do
    !$omp simd private(copy) &
    !$omp& reduction(+:sums) ! each lane has its own
    do i = 1, n
      call twice(i + 1, copy)
      sums = sums + copy
      total = total + local(i) ! race: simd_sum
    end do
    !$omp simd safelen(4)
    do i = 4, n
      a(i) = a(i - 4)
    end do
    a(0) = total + sums
  end subroutine

  subroutine lanes_in_a_team(grid)
    type(mesh) :: grid
    integer :: i
    !$omp parallel do
    do i = 1, n
      !$omp simd
      do lane = 1, 4
        grid%u(lane, i) = 1
      end do
    end do
  end subroutine

  subroutine singles(a)
    integer :: a(0:)
    !$omp parallel num_threads(2)
    !$omp single
    a(1) = 1 ! race: single
    !$omp end single nowait
    !$omp single
    a(2) = a(1) ! race: single
    !$omp end single
    !$omp end parallel
  end subroutine

  subroutine short_copy(text)
    integer :: i
    character(11) :: text
    !$omp parallel do
    do i = 1, n
      if (i < 3) text = 'eleven long' ! race: text
    end do
  end subroutine
end module

program constructs
  use work
  implicit none
  type(mesh) :: grid
  integer :: a(0:n), b(0:n + 1), c(0:n + 2), d(0:n + 3), e(0:n + 4)
  character(11) :: text
  allocate(grid%u(4, n))
  grid%u = 0
  call neighbours(grid)
  call identities(a, b)
  call schedules(a, c, d, 3 - command_argument_count() - 1)
  call lanes(a)
  call lanes_in_a_team(grid)
  call singles(e)
  call short_copy(text)
  print '(a)', 'done'
end program
