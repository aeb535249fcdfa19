!$OMP SIMD ! ran
      DO I = 1, N + 8
         A(I,2) = A(I,1)
      END DO
