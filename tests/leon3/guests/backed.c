/* Talks to a model-backed device at 0x20000000, on line 9. */

#include "board.h"

int main(void)
{
	IRQ_MASK = 1 << 9;
	CHECK(REGISTER(0x20000008) == 1008 && *(volatile uint8_t *)0x2000000B == 1008 % 256);
	REGISTER(0x20000010) = 0xF0000001;
	CHECK(last_traps == 0x19 && REGISTER(0x20000000) == 0xF0000011);
	return 0;
}
