#include "ace.h"

#include <stddef.h>

#include "board.h"

#define REGISTER ((volatile uint16_t *)ACE_REGISTERS)
#define RAM ((volatile uint16_t *)ACE_RAM)

enum {
    INTERRUPT_MASK = 0x00,
    CONFIGURATION_1 = 0x01,
    CONFIGURATION_2 = 0x02,
    START_RESET = 0x03,
    INTERRUPT_STATUS = 0x06,
    CONFIGURATION_3 = 0x07,
    CONFIGURATION_4 = 0x08,
};

enum { RESET = 1 << 0, START = 1 << 1 };
enum { END_OF_FRAME = 1 << 3 };
enum { AREA_B = 1 << 13, RETRY = 1 << 4, TWO_RETRIES = 1 << 3 };
enum { NO_BOUNDARIES = 1 << 10, CLEAR_ON_READ = 1 << 4, LEVEL_INTERRUPT = 1 << 3 };
enum { ENHANCED_MODE = 1 << 15 };
enum { EXPANDED_CONTROL = 1 << 12, SECOND_RETRY_ON_OTHER_BUS = 1 << 7 };
enum { ALLOW_RETRY = 1 << 8, BUS_A = 1 << 7 };
enum { END_OF_MESSAGE = 1 << 15, GOOD_DATA = 1 << 4 };
enum { TRANSMIT = 1 << 10 };

/* A descriptor's words. */
enum { BLOCK_STATUS, TIME_TAG, GAP, BLOCK_ADDRESS, DESCRIPTOR_WORDS };
/* A block's words; a read has its loop-back and status words before the data. */
enum { CONTROL, COMMAND, DATA_SENT, DATA_RECEIVED = 4, BLOCK_WORDS = 40 };
enum { FIRST_BLOCK = 0x0108 };

static const struct {
    uint16_t stack, pointer, count;
} AREAS[] = {{0x0000, 0x0100, 0x0101}, {0x0F00, 0x0104, 0x0105}};

static volatile bool is_busy;

static volatile uint16_t *descriptor(enum ace_area area, unsigned message)
{
    return &RAM[AREAS[area].stack + DESCRIPTOR_WORDS * message];
}

static unsigned block_address(enum ace_area area, unsigned message)
{
    return FIRST_BLOCK + BLOCK_WORDS * (ACE_MAX_MESSAGES * area + message);
}

bool ace_initialise(void)
{
    REGISTER[START_RESET] = RESET;
    REGISTER[CONFIGURATION_3] = ENHANCED_MODE;
    REGISTER[INTERRUPT_MASK] = END_OF_FRAME;
    REGISTER[CONFIGURATION_2] = NO_BOUNDARIES | CLEAR_ON_READ | LEVEL_INTERRUPT;
    REGISTER[CONFIGURATION_4] = EXPANDED_CONTROL | SECOND_RETRY_ON_OTHER_BUS;
    RAM[FIRST_BLOCK] = 0xA55A;
    return REGISTER[INTERRUPT_MASK] == END_OF_FRAME && RAM[FIRST_BLOCK] == 0xA55A;
}

void ace_interrupt(void)
{
    if (REGISTER[INTERRUPT_STATUS] & END_OF_FRAME)
        is_busy = false;
}

static unsigned command_word(unsigned terminal, unsigned subaddress, unsigned words)
{
    return terminal << 11 | subaddress << 5 | words % 32;
}

static volatile uint16_t *set_message(enum ace_area area, unsigned message, unsigned command)
{
    unsigned address = block_address(area, message);
    descriptor(area, message)[BLOCK_STATUS] = 0;
    descriptor(area, message)[BLOCK_ADDRESS] = address;
    RAM[address + CONTROL] = ALLOW_RETRY | BUS_A;
    RAM[address + COMMAND] = command;
    return &RAM[address];
}

void ace_set_write(enum ace_area area, unsigned message, unsigned terminal, unsigned subaddress,
                   const uint16_t *data, unsigned words)
{
    volatile uint16_t *block = set_message(area, message, command_word(terminal, subaddress, words));
    for (unsigned word = 0; word < words; word++)
        block[DATA_SENT + word] = data[word];
}

void ace_set_read(enum ace_area area, unsigned message, unsigned terminal, unsigned subaddress,
                  unsigned words)
{
    set_message(area, message, command_word(terminal, subaddress, words) | TRANSMIT);
}

void ace_start_frame(enum ace_area area, unsigned messages)
{
    RAM[AREAS[area].pointer] = AREAS[area].stack;
    RAM[AREAS[area].count] = ~messages;
    is_busy = true;
    REGISTER[CONFIGURATION_1] = (area == ACE_AREA_B ? AREA_B : 0) | RETRY | TWO_RETRIES;
    REGISTER[START_RESET] = START;
}

bool ace_is_busy(void)
{
    return is_busy;
}

const volatile uint16_t *ace_data(enum ace_area area, unsigned message)
{
    const unsigned good = END_OF_MESSAGE | GOOD_DATA;
    if ((descriptor(area, message)[BLOCK_STATUS] & good) != good)
        return NULL;
    return &RAM[block_address(area, message) + DATA_RECEIVED];
}
