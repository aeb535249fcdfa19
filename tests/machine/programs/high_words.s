# The forms that Unicorn gets wrong, which a small program's code need not hold.
	risbhg %r1, %r2, 0, 159, 32
	risbhg %r3, %r3, 4, 20, 7
	risbhg %r4, %r5, 8, 159, 40
	risbhg %r6, %r7, 28, 3, 0
	risblg %r1, %r2, 0, 159, 32
	risblg %r3, %r4, 16, 23, 56
	risblg %r5, %r5, 24, 159, 0
	risblg %r6, %r7, 30, 130, 12
	locfhrhe %r1, %r2
	locfhrl %r3, %r4
