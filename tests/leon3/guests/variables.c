/* Each millisecond: adds `step` to `total`, works a while, and kicks the watchdog if `kicks` is set. */

#include <stdbool.h>

#include "board.h"

volatile int8_t tiny = -5;
volatile uint16_t half = 65535;
volatile int64_t wide = -5000000000;
volatile bool kicks = true;
volatile enum { IDLE, SAFE = -2 } mode = SAFE;
volatile float gain = 0.5f;
volatile double angle = 1e19;
void *volatile pointer = (void *)0x80000100;
volatile uint8_t bytes[3] = {1, 2, 3};
volatile uint16_t words[2] = {0x1234, 0xABCD};
volatile int32_t power = 77;
typedef struct {
	char tag;
	union { int16_t level; };
	unsigned low : 3;
	int high : 7;
	float grid[2][3];
} Channel;
extern volatile Channel channels[2];
volatile Channel channels[2] = {[1] = {'x', {-300}, 5, -9, {{0}, {0, 0, 2.5f}}}};

volatile int32_t step = 1, total, ticks;
volatile uint32_t checksum, stored_at;

int main(void)
{
	print("booted\n");
	IRQ_MASK = 1 << 6;
	start_timer(1, 999, RESTART | INTERRUPT);
	for (uint32_t sum = 1;; checksum = sum) {
		power_down();
		ticks++;
		total += step;
		__asm__ volatile("rd %%asr23, %%g1; st %%g1, %0" : "=m"(stored_at) : : "g1");
		for (int round = 0; round < 3000; round++)
			sum = sum * 31 + (sum >> 7) + total;
		if (kicks)
			CONTROL(2) |= LOAD;
	}
}
