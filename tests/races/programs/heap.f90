program heap
  implicit none
  real(8), allocatable :: a(:), b(:)
  real(8), pointer :: gone(:), stale(:)
  real(8) :: total
  integer :: i
  allocate(a(40))
  allocate(b(40))
  allocate(gone(40))
  a = 1; gone = 1; total = 0
  stale => gone
  deallocate(gone)
  !$omp parallel do reduction(+:total)
  do i = 1, 40
    b(i) = a(i + 1) ! out-of-bounds a(41)
    total = total + stale(i) ! use-after-free
  end do
  if (total + b(1) /= -1) print '(a)', 'done'
end program
