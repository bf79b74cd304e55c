#include "smc91c111.h"

#include "bytes.h"
#include "config.h"

#define BYTE ((volatile uint8_t *)SMC_REGISTERS)
#define WORD ((volatile uint16_t *)SMC_REGISTERS)

/* Offsets in every bank, and then in banks 0 to 3. Bank 2 is selected except for moments. */
enum { BANK = 0xE };
enum { TRANSMIT_CONTROL = 0x0, RECEIVE_CONTROL = 0x4, PHY_CONTROL = 0xA };
enum { MAC_ADDRESS = 0x4, CONTROL = 0xC };
enum { MMU = 0x0, PACKET = 0x2, ALLOCATED = 0x3, FAILED_FIFO = 0x4, POINTER = 0x6, DATA = 0x8 };
enum { INTERRUPTS = 0xC, INTERRUPT_MASK = 0xD };
enum { REVISION = 0xA };

enum { BANK_SIGNATURE = 0x33, CHIP_91C111 = 9, PAGES = 4 };
enum { TRANSMIT_ENABLE = 0x0001, PAD = 0x0080 };
enum { RECEIVE_ENABLE = 0x0100, STRIP_CRC = 0x0200, SOFT_RESET = 0x8000 };
enum { NEGOTIATE = 0x0800, AUTO_RELEASE = 0x0800 };
enum { BUSY = 0x01, ALLOCATE = 0x20, RESET_MMU = 0x40, DROP_RECEIVED = 0x80, RELEASE = 0xA0, ENQUEUE = 0xC0 };
enum { READ = 0x2000, INCREMENT = 0x4000, OF_RECEIVED = 0x8000 };
enum { RECEIVED = 0x01, SEND_FAILED = 0x02, HAS_ALLOCATED = 0x08, OVERRUN = 0x10 };
enum { WANTED = RECEIVED | SEND_FAILED | OVERRUN };
/* A packet has a status and a count before the frame, and a control byte in its last word. */
enum { OVERHEAD = 6, COUNT_BITS = 0x07FE, CONTROL_ODD = 0x20 };
enum { TOO_SHORT = 0x0400, TOO_LONG = 0x0800, ODD = 0x1000, BAD_CRC = 0x2000, MISALIGNED = 0x8000 };

volatile uint32_t frames_received, frames_sent, frames_lost;

static uint8_t frame[MAX_FRAME];

/* The chip is little-endian. */
static uint16_t swap(uint16_t word)
{
    return word << 8 | word >> 8;
}

static uint16_t get(unsigned offset)
{
    return swap(WORD[offset / 2]);
}

static void set(unsigned offset, uint16_t value)
{
    WORD[offset / 2] = swap(value);
}

static void command(unsigned code)
{
    set(MMU, code);
    while (get(MMU) & BUSY)
        ;
}

static void enable_transmitter(void)
{
    set(BANK, 0);
    set(TRANSMIT_CONTROL, TRANSMIT_ENABLE | PAD);
    set(BANK, 2);
}

bool smc_initialise(uint8_t mac[MAC_BYTES])
{
    set(BANK, 3);
    if (get(BANK) >> 8 != BANK_SIGNATURE || (get(REVISION) >> 4 & 15) != CHIP_91C111)
        return false;
    set(BANK, 0);
    set(RECEIVE_CONTROL, SOFT_RESET);
    set(RECEIVE_CONTROL, 0);
    set(BANK, 1);
    set(CONTROL, get(CONTROL) | AUTO_RELEASE);
    for (unsigned at = 0; at < MAC_BYTES; at++)
        mac[at] = BYTE[MAC_ADDRESS + at];
    set(BANK, 2);
    command(RESET_MMU);
    /* The page for an answer is asked for ahead, so that a burst of frames cannot take them all. */
    command(ALLOCATE);
    set(BANK, 0);
    set(PHY_CONTROL, NEGOTIATE);
    set(RECEIVE_CONTROL, RECEIVE_ENABLE | STRIP_CRC);
    enable_transmitter();
    BYTE[INTERRUPT_MASK] = WANTED;
    return true;
}

/* Takes the oldest frame out of the chip, and gives its length, or 0 if it is unfit. */
static unsigned receive(void)
{
    set(POINTER, OF_RECEIVED | INCREMENT | READ);
    unsigned status = get(DATA);
    unsigned length = (get(DATA) & COUNT_BITS) - OVERHEAD + !!(status & ODD);
    if (status & (TOO_SHORT | TOO_LONG | BAD_CRC | MISALIGNED) || length > MAX_FRAME)
        length = 0;
    for (unsigned at = 0; at < length; at += 2)
        put16(&frame[at], WORD[DATA / 2]);
    command(DROP_RECEIVED);
    if (length)
        frames_received++;
    else
        frames_lost++;
    return length;
}

static void send(unsigned length)
{
    /* At the latest, the page of the frame that this answers has met the request. */
    if (!(BYTE[INTERRUPTS] & HAS_ALLOCATED)) {
        frames_lost++;
        return;
    }
    BYTE[PACKET] = BYTE[ALLOCATED];
    set(POINTER, INCREMENT);
    set(DATA, 0);
    set(DATA, (length & ~1) + OVERHEAD);
    for (unsigned at = 0; at + 1 < length; at += 2)
        WORD[DATA / 2] = get16(&frame[at]);
    set(DATA, length % 2 ? CONTROL_ODD << 8 | frame[length - 1] : 0);
    command(ENQUEUE);
    command(ALLOCATE);
    frames_sent++;
}

/* The chip keeps the page of a frame that it could not send, and stops its transmitter. */
static void abandon_failed(void)
{
    BYTE[PACKET] = BYTE[FAILED_FIFO];
    command(RELEASE);
    BYTE[INTERRUPTS] = SEND_FAILED;
    enable_transmitter();
    frames_lost++;
}

void smc_interrupt(unsigned (*answer)(uint8_t *frame, unsigned length))
{
    /* What is left at the end then raises the line anew, even on a board that sees only edges. */
    BYTE[INTERRUPT_MASK] = 0;
    if (BYTE[INTERRUPTS] & SEND_FAILED)
        abandon_failed();
    if (BYTE[INTERRUPTS] & OVERRUN) {
        BYTE[INTERRUPTS] = OVERRUN;
        frames_lost++;
    }
    for (unsigned page = 0; page < PAGES && BYTE[INTERRUPTS] & RECEIVED; page++) {
        unsigned length = answer(frame, receive());
        if (length)
            send(length);
    }
    BYTE[INTERRUPT_MASK] = WANTED;
}
