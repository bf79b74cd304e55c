/* What the agent can be asked to do. */
#ifndef PROCEDURES_H
#define PROCEDURES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PING = 0,
    CONNECT = 1,
    DISCONNECT = 2,
    SET_MODE = 3,
    GET_MODE = 4,
    READ_MEMORY = 10,
    WRITE_MEMORY = 11,
    SUSPEND = 32,
    RESUME = 33,
    GET_STATUS = 34,
    GET_REGISTERS = 40,
    SET_REGISTERS = 41,
};

enum status {
    OK = 0,
    BAD_PARAMETERS = 0x501,
    MEMORY_FAULT = 0x502,
    WRONG_MODE = 0x503,
    BAD_CONTEXT = 0x505,
    NO_SUCH_PROCEDURE = 0x50C,
    NOT_CONNECTED = 0x600,
    ANOTHER_HOST = 0x601,
};

struct input {
    const uint8_t *at, *end;
    /* Something was missing or inconsistent. */
    bool is_bad;
};

struct output {
    uint8_t *at, *end;
};

/* The caller knows that there is room. */
void give(struct output *out, uint32_t word);
/* Words left over in the call are ignored. */
enum status perform(uint32_t procedure, struct input *in, struct output *out);

#endif
