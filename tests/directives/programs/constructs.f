C     Each directive says whether a run with no arguments reaches it.
      PROGRAM FIXED
      INTEGER A(8,8), I, J, N
      N = COMMAND_ARGUMENT_COUNT()
C$OMP PARALLEL DO ! ran
C$OMP&PRIVATE(J)
      DO 10 I = 1, 8
      DO 10 J = 1, 8
         A(J,I) = I + J
   10 CONTINUE
      IF (N .GT. 1) THEN
*$OMP PARALLEL ! never
         A(1,1) = 0
*$OMP END PARALLEL
      END IF
      INCLUDE 'constructs.inc'
      PRINT *, A(2,2)
      END
