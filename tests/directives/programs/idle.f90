! Every construct is reached, but none of the code on its own lines need run.
module m
integer, volatile :: g
integer :: a(100)
contains
logical function bad()
bad = g > 5
end function
end module
program p
use m
integer :: n,i
n=command_argument_count()
!$omp parallel
!$omp single
if (bad()) print *,1
!$omp end single
!$omp single
if (bad()) print *,2
!$omp end single nowait
!$omp master
if (bad()) print *,3
!$omp end master
!$omp critical
if (bad()) print *,4
!$omp end critical
!$omp task
if (bad()) print *,5
!$omp end task
!$omp sections
!$omp section
if (bad()) print *,6
!$omp section
if (bad()) print *,7
!$omp end sections
!$omp do
do i=1,n
print *,8
end do
!$omp do schedule(dynamic)
do i=1,n
print *,9
end do
!$omp simd
do i=1,n
a(i)=i
end do
!$omp workshare
a(1:n)=3
!$omp end workshare
!$omp taskloop
do i=1,n
print *,9
end do
!$omp taskgroup
if (bad()) print *,7
!$omp end taskgroup
!$omp end parallel
!$omp parallel do
do i=1,n
a(i)=i
end do
!$omp target data map(a)
if (bad()) print *,7
!$omp end target data
end
