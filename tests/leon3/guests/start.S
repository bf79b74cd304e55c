/* For C compiled with -mflat, which needs no window traps. Ends as RTEMS does, with main's result. */

	.section .text.traps, "ax"
	.global	_start
_start:
	ba,a	reset
	.skip	12
	.rept	255
	ba,a	trap
	.skip	12
	.endr

reset:
	set	_start, %g1
	wr	%g1, %tbr
	wr	%g0, %wim
	set	0x10a0, %g1		/* FPU, traps and interrupts on */
	wr	%g1, %psr
	nop; nop; nop
	call	main
	 sub	%sp, 96, %sp
	.global	leave
leave:
	wr	%g0, 0x80, %psr		/* traps off */
	nop; nop; nop
	mov	1, %g1
	mov	5, %g2
	mov	%o0, %g3
	ta	0

/* on_trap(type) says whether to skip the instruction. */
trap:
	rd	%psr, %l0
	mov	%g1, %l4
	mov	%g2, %l5
	mov	%g3, %l6
	mov	%g4, %l7
	sub	%fp, 128, %sp
	rd	%tbr, %o0
	srl	%o0, 4, %o0
	and	%o0, 0xff, %o0
	cmp	%o0, 0x81		/* ta 1 returns in supervisor mode */
	be,a	2f
	 or	%l0, 0x40, %l0
2:	call	on_trap
	 nop
	tst	%o0
	be	1f
	 mov	%l4, %g1
	mov	%l2, %l1
	add	%l2, 4, %l2
1:	mov	%l5, %g2
	mov	%l6, %g3
	mov	%l7, %g4
	wr	%l0, %psr
	nop; nop; nop
	jmp	%l1
	 rett	%l2

	.section .note.GNU-stack, "", @progbits
