ENTRY(_start)
SECTIONS {
	. = 0x40000000;
	.text : { *(.text.traps) *(.text*) *(.rodata*) }
	.data ALIGN(256) : { *(.data*) *(.bss*) }
}
