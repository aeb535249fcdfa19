module fields
  implicit none
  type cell
    integer :: id
    real(8) :: mass(2)
  end type
  real(8), allocatable :: field(:, :)
  integer :: steps = 0
contains
  subroutine scale(part, factor, label)
    real(8), intent(inout) :: part(:)
    real(8), intent(in) :: factor
    character(*), intent(in) :: label
    part = part * factor
    steps = steps + len(label) ! scale
  end subroutine

  subroutine count_up(table, n)
    integer :: n, i, table(n, 2)
    !$omp parallel do num_threads(2)
    do i = 1, n
      table(i, 2) = i + steps ! count
    end do
  end subroutine
end module

program arrays
  use fields
  implicit none
  integer :: i, j, total, fixed(-1:1), table(4, 2)
  integer, allocatable :: later(:)
  type(cell) :: cells(2)
  logical :: done
  character(5) :: name
  complex :: z
  fixed = [7, 8, 9]; done = .true.; name = 'abcde'; z = (1.5, -2.0); total = 0
  cells(1) = cell(1, [0.5d0, 1.5d0]); cells(2) = cell(2, [2.5d0, 3.5d0])
  allocate(field(0:2, 4))
  !$omp parallel do num_threads(2) private(i) reduction(+:total)
  do j = 1, 4
    do i = 0, 2
      field(i, j) = 10 * i + j ! fill
    end do
    total = total + j ! total
  end do
  call scale(field(1, 4:1:-1), 2d0, name)
  call count_up(table, 4)
  print *, total, field(1, 4) ! print
end program
