OUTPUT_FORMAT("elf32-sparc")
OUTPUT_ARCH(sparc)
ENTRY(traps)

SECTIONS
{
	. = 0x40000000;
	.text : { KEEP(*(.traps)) *(.text*) *(.rodata*) }
	/* QEMU slows down tenfold on stores to a page that also holds code. */
	.data ALIGN(4096) : { *(.data*) }
	.bss : { *(.bss*) *(COMMON) }
	stack_end = 0x40400000;
	/DISCARD/ : { *(.eh_frame) *(.comment) *(.note*) }
}
