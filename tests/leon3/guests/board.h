/* The default board, and what all the guests share. */

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x80000100)
#define UART_STATUS REGISTER(0x80000104)
#define UART_CONTROL REGISTER(0x80000108)
#define IRQ_LEVEL REGISTER(0x80000200)
#define IRQ_PENDING REGISTER(0x80000204)
#define IRQ_FORCE REGISTER(0x80000208)
#define IRQ_CLEAR REGISTER(0x8000020C)
#define IRQ_PROCESSORS REGISTER(0x80000210)
#define IRQ_MASK REGISTER(0x80000240)
#define SCALER_RELOAD REGISTER(0x80000304)
#define TIMER_CONFIGURATION REGISTER(0x80000308)
#define COUNTER(n) REGISTER(0x80000300 + 0x10 * (n))
#define RELOAD(n) REGISTER(0x80000304 + 0x10 * (n))
#define CONTROL(n) REGISTER(0x80000308 + 0x10 * (n))
enum { ENABLE = 1, RESTART = 2, LOAD = 4, INTERRUPT = 8, PENDING = 16, CHAIN = 32 };

void leave(int code);

/* The exit code is the line of the first check that fails. */
#define CHECK(condition) ((condition) ? (void)0 : leave(__LINE__))

static volatile uint32_t trap_count, last_traps, fp_queue[2] __attribute__((aligned(8)));

/* Keeps the last four trap types, a byte each. */
__attribute__((used)) int on_trap(uint32_t type)
{
	trap_count++;
	last_traps = last_traps << 8 | type;
	if (type == 0x08)
		__asm__ volatile("std %%fq, [%0]" : : "r"(fp_queue) : "memory");
	return type < 0x11 || type > 0x1F;
}

static inline void print(const char *text)
{
	for (; *text; text++) {
		while (!(UART_STATUS & 4)) {}
		UART_DATA = *text;
	}
}

static inline void power_down(void)
{
	__asm__ volatile("wr %%g0, %%asr19" : : : "memory");
}

static inline uint32_t cycles(void)
{
	uint32_t count;
	__asm__ volatile("rd %%asr23, %0" : "=r"(count));
	return count;
}

static inline void start_timer(int n, uint32_t reload, uint32_t control)
{
	RELOAD(n) = reload;
	CONTROL(n) = ENABLE | LOAD | control;
}
