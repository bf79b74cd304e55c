/* Starts a benchmark program. RAM is taken to begin as zeros, which holds in an emulator. */

#define WINDOWS 8
#define SUPERVISOR_WITH_FPU 0x1f80
#define TRAPS_ENABLED 0x20

	.macro	vectors handler, count=1
	.rept	\count
	ba,a	\handler
	.balign	16
	.endr
	.endm

	.section .traps, "ax"
	.global	traps
traps:	vectors	reset
	vectors	fault, 4
	vectors	overflow
	vectors	underflow
	vectors	fault, 249

reset:	set	traps, %g1
	wr	%g1, %tbr
	set	SUPERVISOR_WITH_FPU, %g1
	wr	%g1, %psr
	wr	%g0, 2, %wim
	nop; nop; nop
	wr	%g1, TRAPS_ENABLED, %psr
	set	stack_end - 96, %sp
	set	0x80000108, %g1
	mov	2, %g2			/* the UART's transmitter */
	call	main
	 st	%g2, [%g1]

	/* RTEMS's way to exit: call 1, source 5, the code, and a trap with traps disabled. */
exit:	mov	%o0, %g3
	rd	%psr, %g1
	andn	%g1, TRAPS_ENABLED, %g1
	wr	%g1, %psr
	mov	1, %g1
	mov	5, %g2
	nop
	ta	0

fault:	ba	exit
	 mov	1, %o0

	/* Moves the invalid window \by places up, and lets the handler cross it meanwhile. */
	.macro	rotate by
	rd	%wim, %l0
	wr	%g0, %wim
	sll	%l0, \by, %l3
	srl	%l0, WINDOWS - \by, %l0
	or	%l0, %l3, %l0
	.endm

	.macro	resume
	wr	%l0, %wim
	nop; nop; nop
	jmp	%l1
	 rett	%l2
	.endm

overflow:
	rotate	(WINDOWS - 1)
	save
	.irp	n, 0, 2, 4, 6
	std	%l\n, [%sp + 4 * \n]
	std	%i\n, [%sp + 4 * \n + 32]
	.endr
	restore
	resume

underflow:
	rotate	1
	restore
	restore
	.irp	n, 0, 2, 4, 6
	ldd	[%sp + 4 * \n], %l\n
	ldd	[%sp + 4 * \n + 32], %i\n
	.endr
	save
	save
	resume

	.section .note.GNU-stack, "", @progbits
