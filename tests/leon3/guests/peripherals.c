/* Checks the default board from inside, with a fixed stub at 0x20000000 and a storing one after it. */

#include "board.h"

static void plug_and_play(void)
{
	static const uint32_t tables[] = {0xFFFFF000, 0xFFFFF800, 0x800FF000};
	static const uint32_t apb[] = {0x0100C023, 0x0010FFF1, 0x0100D040, 0x0020FFF1, 0x01011006, 0x0030FFF1, 0};
	for (int table = 0; table < 3; table++)
		for (uint32_t at = tables[table]; at < tables[table] + 64; at += 4) {
			volatile uint8_t *b = (void *)at;
			volatile uint16_t *h = (void *)at;
			CHECK(REGISTER(at) == ((uint32_t)h[0] << 16 | h[1]));
			CHECK(h[0] == (b[0] << 8 | b[1]) && h[1] == (b[2] << 8 | b[3]));
		}
	CHECK(REGISTER(0xFFFFF000) == 0x01003000);
	CHECK(REGISTER(0xFFFFF800) == 0x01006000 && REGISTER(0xFFFFF810) == 0x8000FFF2);
	for (int word = 0; word < 7; word++)
		CHECK(REGISTER(0x800FF000 + 4 * word) == apb[word]);
}

static void interrupt_controller(void)
{
	IRQ_FORCE = 1 << 2 | 1 << 9;
	IRQ_PENDING = 1 << 5 | 1 << 12;
	IRQ_CLEAR = 1 << 12;
	CHECK(trap_count == 0 && IRQ_PENDING == 1 << 5);
	IRQ_LEVEL = 1 << 2;
	IRQ_MASK = 0xFFFE;
	CHECK(last_traps == 0x121915 && IRQ_PENDING == 0 && IRQ_FORCE == 0);
	CHECK(IRQ_PROCESSORS >> 28 == 0);
}

static uint32_t sleep_cycles(void)
{
	uint32_t start = cycles();
	power_down();
	return cycles() - start;
}

static void timers(void)
{
	CHECK(TIMER_CONFIGURATION == 0x332 && SCALER_RELOAD == 39);
	start_timer(1, 999, RESTART | INTERRUPT);
	power_down();
	uint32_t first = cycles();
	for (int tick = 0; tick < 10; tick++)
		power_down();
	CHECK(cycles() - first - 400000 + 8 < 16 && last_traps == 0x16161616);
	CHECK(CONTROL(1) == (ENABLE | RESTART | INTERRUPT | PENDING));
	CONTROL(1) = PENDING;
	uint32_t stopped = COUNTER(1);
	CHECK(CONTROL(1) == 0 && stopped > 990 && stopped < 1000);

	start_timer(2, 6, CHAIN | INTERRUPT);
	start_timer(1, 99, RESTART);
	CHECK((sleep_cycles() + 100) / 200 == 7 * 100 * 40 / 200);
	CHECK((last_traps & 0xFF) == 0x17 && !(CONTROL(2) & ENABLE) && COUNTER(2) == 0xFFFFFFFF);
}

static void uart(void)
{
	CHECK(UART_STATUS == 6);
	UART_CONTROL = 0x87;
	print("ab");
	CHECK((last_traps & 0xFF) == 0x13 && UART_STATUS == 7);
	CHECK(UART_DATA == 'a' && UART_DATA == 'b' && UART_STATUS == 6);
	UART_CONTROL = 1;
	UART_DATA = '!';
	CHECK(UART_STATUS == 2);
	UART_CONTROL = 3;
}

static void stubs_and_holes(void)
{
	REGISTER(0x20000000) = 9;
	CHECK(REGISTER(0x20000000) == 1 && REGISTER(0x20000004) == 2 && REGISTER(0x20000008) == 0xAABBCCDD);
	*(volatile uint8_t *)0x20000101 = 0x12;
	CHECK(REGISTER(0x20000100) == 0x00120000 && *(volatile uint16_t *)0x20000100 == 0x12);
	last_traps = 0;
	(void)REGISTER(0x30000000);
	REGISTER(0x80000900) = 1;
	REGISTER(0x10000) = 1;
	CHECK(last_traps == 0x090909);
}

static void invalid_conversion(void)
{
	static const uint32_t trap_invalid = 1 << 27;
	static const double large = 1e19;
	uint32_t address, fsr;
	__asm__ volatile("ld %2, %%fsr; ldd %3, %%f0; set 1f, %0\n1: fdtoi %%f0, %%f2; fmovs %%f4, %%f4; st %%fsr, %1"
			 : "=&r"(address), "=m"(fsr) : "m"(trap_invalid), "m"(large) : "f0", "f1", "f2");
	CHECK((last_traps & 0xFF) == 0x08 && fp_queue[0] == address && fp_queue[1] == REGISTER(address));
	CHECK(!(fsr & 1 << 13));
}

static void casa_in_user_mode(void)
{
	static volatile uint32_t word = 1;
	uint32_t allowed = 2, refused = 3;
	__asm__ volatile("rd %%psr, %%g1; wr %%g1, 0x80, %%psr; nop; nop; nop\n"
			 "casa [%2] 0xA, %3, %0; casa [%2] 0xB, %4, %1; ta 1"
			 : "+r"(allowed), "+r"(refused) : "r"(&word), "r"(1), "r"(2) : "g1", "memory");
	CHECK(word == 2 && allowed == 1 && refused == 3 && (last_traps & 0xFFFF) == 0x0381);
}

int main(void)
{
	plug_and_play();
	interrupt_controller();
	timers();
	uart();
	stubs_and_holes();
	invalid_conversion();
	casa_in_user_mode();
	return 0;
}
