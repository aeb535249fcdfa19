c     As static_loops.f90, in fixed form.
      program loops
      use omp_lib
      integer i, j, blocks(10), pairs(10)
      real(8) :: sums(1000) = 0
c$omp parallel private(j)
c$omp do
      do 10 i = 1, 10
        blocks(i) = omp_get_thread_num()
   10 continue
c$omp do private(i),
c$omp& schedule(static, 2)
      do i = 1, 10
        pairs(i) = omp_get_thread_num()
      end do
c$omp do schedule(static)
      do i = 1, 1000
        do j = 1, i
          sums(i) = sums(i) + 1d0 / j
        end do
      end do
c$omp end parallel
      print '(10i1)', blocks, pairs
      print *, sum(sums)
      end
