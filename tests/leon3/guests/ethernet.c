/* Broadcasts one frame with the transmit control bits of TRANSMIT, and expects to hear one like it. */

#include "board.h"

#define BYTE(offset) (*(volatile uint8_t *)(0x20000300 + (offset)))
#define HALF(offset) (*(volatile uint16_t *)(0x20000300 + (offset)))
#define WORD(offset) REGISTER(0x20000300 + (offset))
#define SWAP(value) ((uint16_t)((value) << 8 | (value) >> 8))
enum { BANK = 14, LINE = 1 << 4 };

int main(void)
{
	HALF(BANK) = SWAP(1);
	CHECK(HALF(BANK) == 0x0133 && WORD(4) == 0x02000000 && BYTE(8) == 0xAB);
	HALF(BANK) = SWAP(0);
	HALF(0) = SWAP(TRANSMIT);
	HALF(4) = SWAP(0x0300);
	HALF(BANK) = SWAP(2);
	BYTE(13) = 1;
	BYTE(0) = 0x20;
	BYTE(2) = BYTE(3);
	HALF(6) = SWAP(0x4000);
	WORD(8) = SWAP(1006);
	WORD(8) = 0xFFFFFFFF;
	WORD(8) = 0xFFFF0200;
	WORD(8) = 0x12345678;
	uint32_t start = cycles();
	BYTE(0) = 0xC0;
	while (!(IRQ_PENDING & LINE)) {}
	/* 1024 bytes take 4096 cycles at 50 MHz. */
	CHECK((cycles() - start) / 4096 == CROSSINGS);

	IRQ_CLEAR = LINE;
	CHECK(!!(IRQ_PENDING & LINE) == IS_LEVEL);
	HALF(6) = SWAP(0xE000);
	CHECK(HALF(8) == SWAP(0x4000) && HALF(10) == SWAP(1006));
	CHECK(WORD(8) == 0xFFFFFFFF && WORD(8) == 0xFFFF0200 && BYTE(8) == 0x12 && BYTE(11) == 0x34);
	BYTE(0) = 0x80;
	IRQ_CLEAR = LINE;
	CHECK(!(IRQ_PENDING & LINE));
	return 0;
}
