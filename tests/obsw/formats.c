/* Starts the ACE in the order of a published bus controller program, for a repeating 100 ms frame with every
 * format in it, and prints the results of the third. WORD is the type of an access, and SHIFT its word's place. */
#include <stdint.h>

#include "board.h"
#include "console.h"

#define GET(base, index) ((uint16_t)(((volatile WORD *)(base))[index] >> SHIFT))
#define SET(base, index, word) (((volatile WORD *)(base))[index] = (WORD)(uint16_t)(word) << SHIFT)
#define UART ((volatile uint32_t *)0x80000100)
#define IRQMP_MASK (*(volatile uint32_t *)0x80000240)

static const uint16_t BLOCKS[][4] = {
    {0x0080, 0x0822, 0x00A1, 0x00A2}, /* to terminal 1 */
    {0x0000, 0x0C42},                 /* from it, on bus B */
    {0x0081, 0x1022, 0x0C42},         /* from 1 to 2 */
    {0x0084, 0x0C01},                 /* synchronise */
    {0x0084, 0x0C10},                 /* transmit vector */
    {0x0084, 0x0811, 0x00A3},         /* synchronise with data */
    {0x0082, 0xF821, 0x00A4},         /* to all */
    {0x0083, 0xF822, 0x0C42},         /* from 1 to all */
    {0x0086, 0xFC01},                 /* synchronise all */
    {0x0086, 0xF811, 0x00A5},         /* the same with data */
    {0x0090, 0x4C41},                 /* from a terminal that is not there, with an interrupt */
};
enum { MESSAGES = sizeof BLOCKS / sizeof *BLOCKS, BLOCK_WORDS = 8, FIRST_BLOCK = 0x0108 };

static volatile unsigned frames;

void put_char(char c)
{
    UART[0] = c;
}

void handle_interrupt(unsigned irq)
{
    if (irq == ACE_IRQ && GET(ACE_REGISTERS, 6) & 0x0010)
        frames++;
}

static unsigned pair(unsigned address)
{
    return GET(ACE_RAM, address) << 16 | GET(ACE_RAM, address + 1);
}

int main(void)
{
    static const uint16_t SET_UP[][2] = {{3, 0x0001}, {7, 0x8000}, {0, 0x0010}, {1, CONFIGURATION_1},
                                         {2, 0x8418}, {8, 0x1040}, {9, CONFIGURATION_5}, {13, 1000}};
    UART[2] = 2;
    IRQMP_MASK = 1 << ACE_IRQ;
    for (unsigned step = 0; step < 8; step++)
        SET(ACE_REGISTERS, SET_UP[step][0], SET_UP[step][1]);
    for (unsigned message = 0; message < MESSAGES; message++) {
        SET(ACE_RAM, 4 * message + 2, 1000);
        SET(ACE_RAM, 4 * message + 3, FIRST_BLOCK + BLOCK_WORDS * message);
        for (unsigned word = 0; word < 4; word++)
            SET(ACE_RAM, FIRST_BLOCK + BLOCK_WORDS * message + word, BLOCKS[message][word]);
    }
    SET(ACE_RAM, 0x0102, 0);
    SET(ACE_RAM, 0x0103, ~MESSAGES);
    SET(ACE_REGISTERS, 3, 0x0002);

    while (frames < 3)
        __asm__ volatile("wr %g0, %asr19");
    SET(ACE_REGISTERS, 3, 0x0020);
    for (unsigned message = 0; message < MESSAGES; message++) {
        unsigned block = FIRST_BLOCK + BLOCK_WORDS * message;
        say("%x: %x %x %x", GET(ACE_RAM, 4 * message), pair(block + 2), pair(block + 4), pair(block + 6));
    }
    return 0;
}
