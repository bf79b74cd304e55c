/* Reset, the trap table, register windows and interrupt entry, for a LEON3 with eight windows. */

/* Without this the symbols would name a temporary file, and no two builds would be the same. */
        .file   "start.S"

#define WINDOWS 8
#define PSR_ET 0x20
#define PSR_S 0x80
#define PSR_PIL 0xF00
/* The least that a called function may use of its caller's stack. */
#define FRAME 96

.macro vector handler
        rd      %psr, %l0
        ba      \handler
         rd     %wim, %l3
        nop
.endm

/* A trap while traps are off halts the processor, with %l1 holding the place of the first. */
.macro unexpected count
        .rept   (\count) * 4
        unimp
        .endr
.endm

/* A write to PSR or WIM may take three instructions to act. */
.macro settle
        nop
        nop
        nop
.endm

/* In the invalid window, with WIM in %l3: stores the oldest window, and makes that the invalid one. */
.macro spill
        mov     %g1, %l7
        srl     %l3, 1, %g1
        sll     %l3, WINDOWS - 1, %l4
        or      %l4, %g1, %g1
        save
        wr      %g1, %wim
        std     %l0, [%sp + 0]
        std     %l2, [%sp + 8]
        std     %l4, [%sp + 16]
        std     %l6, [%sp + 24]
        std     %i0, [%sp + 32]
        std     %i2, [%sp + 40]
        std     %i4, [%sp + 48]
        std     %i6, [%sp + 56]
        restore
        mov     %l7, %g1
.endm

        .section .traps, "ax"
        .global trap_table
trap_table:
        vector  reset
        unexpected 4
        vector  window_overflow
        vector  window_underflow
        unexpected 0x11-7
        .rept   15
        vector  interrupt
        .endr
        unexpected 0x100-0x20

        .text
reset:
        wr      %g0, PSR_S | PSR_PIL, %psr
        wr      %g0, 2, %wim
        set     trap_table, %g1
        wr      %g1, %tbr
        settle
        set     stack_top - FRAME, %sp
        clr     %fp
        set     bss_start, %g2
        set     bss_end, %g3
1:      st      %g0, [%g2]
        add     %g2, 4, %g2
        cmp     %g2, %g3
        blu     1b
         nop
        wr      %g0, PSR_S | PSR_ET, %psr
        settle
        call    main
         nop
        /* Exit as RTEMS does: system call 1, from source 5, with the code in %g3. */
        wr      %g0, PSR_S | PSR_PIL, %psr
        mov     1, %g1
        mov     5, %g2
        mov     %o0, %g3
        ta      0

window_overflow:
        spill
        jmp     %l1
         rett   %l2

window_underflow:
        sll     %l3, 1, %l4
        srl     %l3, WINDOWS - 1, %l5
        wr      %l4, %l5, %wim
        settle
        restore
        restore
        ldd     [%sp + 0], %l0
        ldd     [%sp + 8], %l2
        ldd     [%sp + 16], %l4
        ldd     [%sp + 24], %l6
        ldd     [%sp + 32], %i0
        ldd     [%sp + 40], %i2
        ldd     [%sp + 48], %i4
        ldd     [%sp + 56], %i6
        save
        save
        jmp     %l1
         rett   %l2

interrupt:
        /* A trap enters the next window even if that is the invalid one. */
        srl     %l3, %l0, %l4
        btst    1, %l4
        bz      1f
         nop
        spill
1:      sub     %fp, FRAME + 24, %sp
        std     %g2, [%sp + FRAME]
        std     %g4, [%sp + FRAME + 8]
        std     %g6, [%sp + FRAME + 16]
        mov     %g1, %l5
        rd      %y, %l6
        rd      %tbr, %o0
        or      %l0, PSR_PIL, %l4
        wr      %l4, %psr
        wr      %l4, PSR_ET, %psr
        settle
        srl     %o0, 4, %o0
        call    handle_interrupt
         and    %o0, 15, %o0
        /* RETT cannot take an underflow, so bring the interrupted window back while traps are on. */
        restore
        save
        wr      %l0, %psr
        wr      %l6, %y
        mov     %l5, %g1
        ldd     [%sp + FRAME], %g2
        ldd     [%sp + FRAME + 8], %g4
        ldd     [%sp + FRAME + 16], %g6
        jmp     %l1
         rett   %l2

        .section .note.GNU-stack, ""
