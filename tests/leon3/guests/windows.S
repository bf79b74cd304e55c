/* Recurses deeper than there are windows, under a fast timer, and sleeps between rounds. `total` sums the
   cycle counter, so it shows any change in timing. */

	.text
	.align	4096
table:
	.skip	5 * 16
	ba,a	overflow
	.skip	12
	ba,a	underflow
	.skip	12 + 15 * 16
	jmp	%l1			/* the timer */
	 rett	%l2

	.macro	window	access
	.irp	pair, 0, 2, 4, 6
	\access	%l\pair, 4 * \pair
	\access	%i\pair, 32 + 4 * \pair
	.endr
	.endm
	.macro	spill	register, offset
	std	\register, [%sp + \offset]
	.endm
	.macro	fill	register, offset
	ldd	[%sp + \offset], \register
	.endm

overflow:
	rd	%wim, %l3
	sll	%l3, 7, %l4
	srl	%l3, 1, %l3
	or	%l3, %l4, %g7
	save
	wr	%g7, %wim
	window	spill
	restore
	jmp	%l1
	 rett	%l2

underflow:
	rd	%wim, %l3
	srl	%l3, 7, %l4
	sll	%l3, 1, %l3
	wr	%l3, %l4, %wim
	nop; nop; nop
	restore
	restore
	window	fill
	save
	save
	jmp	%l1
	 rett	%l2

/* Each frame has its depth in %l0. */
descend:
	save	%sp, -96, %sp
	orcc	%i0, 0, %l0
	be,a	bottom
	 rd	%asr23, %o0
	call	descend
	 sub	%l0, 1, %o0
bottom:
	ret
	 restore %o0, %l0, %o0

	.global	main, on_trap
main:
	set	table, %g1
	wr	%g1, %tbr
	wr	%g0, 2, %wim
	set	0x80000000, %l1
	mov	1 << 6, %g1
	st	%g1, [%l1 + 0x240]
	mov	6, %g1
	st	%g1, [%l1 + 0x314]
	mov	15, %g1
	st	%g1, [%l1 + 0x318]
	set	total, %l2
	mov	200, %l3
round:
	call	descend
	 mov	12, %o0
summing:
	ldd	[%l2], %l4
	add	%l4, %o0, %l4
	ld	[%l1 + 0x300], %l5
	std	%l4, [%l2]
sleeping:
	wr	%g0, %asr19
	deccc	%l3
	bne	round
	 nop
on_trap:
	ba	leave
	 mov	0, %o0

	.data
	.align	8
	.type	total, #object
	.size	total, 8
total:
	.skip	8

	.section .note.GNU-stack, "", @progbits
