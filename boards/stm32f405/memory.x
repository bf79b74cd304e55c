/* The chip's whole memory. `cargo xtask firmware` holds the images to a smaller budget. */
MEMORY
{
  FLASH : ORIGIN = 0x08000000, LENGTH = 1024K
  /* Lowest, so that an overflow meets unmapped addresses and faults. It holds the node and the ports. */
  STACK : ORIGIN = 0x20000000, LENGTH = 25K + 640
  RAM   : ORIGIN = 0x20000000 + LENGTH(STACK), LENGTH = 128K - LENGTH(STACK) - 4
}

_stack_end = ORIGIN(STACK);
_stack_start = ORIGIN(STACK) + LENGTH(STACK);
_boot_count = ORIGIN(RAM) + LENGTH(RAM);
