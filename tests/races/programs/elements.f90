! Each `names:` comment gives the element of the race on its line, and the label of its origin.
module fields
  type particle
    integer :: id
    real :: position(3)
    real(8), allocatable :: history(:)
  end type
  real(8), allocatable :: pressure(:, :), other(:)
  integer :: table(-2:2, 3) ! table
contains
  subroutine relax(values, n)
    real(8) :: values(n)
    !$omp parallel num_threads(2)
    values(7) = 1 ! names: pressure(1,0) pressure
    !$omp end parallel
  end subroutine

  subroutine automatic(n)
    real :: work(n, 0:n) ! work
    !$omp parallel num_threads(2)
    work(2, 3) = 1 ! names: work(2,3) work
    !$omp end parallel
  end subroutine
end module

program elements
  use fields
  type(particle) :: swarm(4) ! swarm
  integer :: total ! total
  real :: local(3, 4) ! local
  real :: shared_data(10) ! common
  common /block/ shared_data
  allocate(other(3), pressure(0:4, -1:2)) ! pressure
  allocate(swarm(3)%history(5)) ! history
  call relax(pressure, 20)
  call automatic(4)
  !$omp parallel num_threads(2)
  table(-1, 3) = 1 ! names: table(-1,3) table
  !$omp end parallel
  !$omp parallel num_threads(2)
  swarm(2)%position(3) = 1 ! names: swarm(2)%position(3) swarm
  !$omp end parallel
  !$omp parallel num_threads(2)
  swarm(3)%history(4) = 1 ! names: swarm(3)%history(4) history
  !$omp end parallel
  !$omp parallel num_threads(2)
  total = 1 ! names: total total
  !$omp end parallel
  !$omp parallel num_threads(2)
  local(3, 2) = 1 ! names: local(3,2) local
  !$omp end parallel
  !$omp parallel num_threads(2)
  shared_data(6) = 1 ! names: shared_data(6) common
  !$omp end parallel
  print '(a)', 'done'
end program
