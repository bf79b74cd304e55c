ENTRY(trap_table)

MEMORY { ram : ORIGIN = 0x40000000, LENGTH = 64M }

PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }

SECTIONS {
    .text : { KEEP(*(.traps)) *(.text*) *(.rodata*) } > ram :code
    .data : ALIGN(256) { *(.data*) } > ram :data
    .bss : ALIGN(8) { bss_start = .; *(.bss) *(COMMON) . = ALIGN(8); bss_end = .; } > ram :data
    /* Neither of these is cleared at start-up. */
    .stack (NOLOAD) : ALIGN(256) { . += 16K; stack_top = .; } > ram :NONE
    .picture (NOLOAD) : { *(.bss.picture) } > ram :NONE
    /DISCARD/ : { *(.eh_frame) }
}
