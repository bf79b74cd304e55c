/* Prints a line, and then does what the macro DEED says. */

#include "board.h"

__attribute__((noinline)) void crash(void)
{
	__asm__ volatile("wr %g0, 0x80, %psr; nop; nop; nop; mov 0x123, %g4; unimp");
}

/* Sends back what comes, up to a full stop, and sleeps in between. */
void echo(void)
{
	UART_CONTROL = 7;
	IRQ_MASK = 1 << 3;
	/* At the highest level an interrupt still wakes it, and stays pending: none can slip by. */
	__asm__ volatile("wr %g0, 0xfa0, %psr; nop; nop; nop");
	for (char byte = 0; byte != '.'; UART_DATA = byte = UART_DATA)
		for (IRQ_CLEAR = 1 << 3; !(UART_STATUS & 1); IRQ_CLEAR = 1 << 3)
			power_down();
}

int main(void)
{
	print("hello\n");
	DEED;
	return 0;
}
