#include "procedures.h"

#include "bytes.h"
#include "config.h"
#include "net.h"
#include "target.h"

enum { SYSTEM_MODE = 2, SYSTEM_CONTEXT = 0, INTEGER_REGISTERS = 0, STANDALONE = 0, BIG_END_FIRST = 1234 };

/* A range of memory or of the register block, and in a transfer its content. */
struct range {
    uint32_t start, length;
    const uint8_t *bytes;
};

static uint32_t take(struct input *in)
{
    in->is_bad |= in->end - in->at < 4;
    if (in->is_bad)
        return 0;
    in->at += 4;
    return get32(in->at - 4);
}

static void take_region(struct input *in, struct range *range)
{
    range->start = take(in);
    range->length = take(in);
    take(in);
}

static void take_transfer(struct input *in, struct range *range)
{
    range->length = take(in);
    range->start = take(in);
    uint32_t length = take(in);
    range->bytes = in->at;
    in->is_bad |= length != range->length || length > (uint32_t)(in->end - in->at);
}

/* The application is the only one there is, whatever its ID. */
static enum status take_context(struct input *in)
{
    uint32_t type = take(in);
    take(in);
    return in->is_bad ? BAD_PARAMETERS : type == SYSTEM_CONTEXT ? OK : BAD_CONTEXT;
}

void give(struct output *out, uint32_t word)
{
    put32(out->at, word);
    out->at += 4;
}

static void give_bytes(struct output *out, const void *bytes, uint32_t length)
{
    give(out, length);
    copy(out->at, bytes, length);
    for (out->at += length; length % 4; length++)
        *out->at++ = 0;
}

#define GIVE_TEXT(out, literal) give_bytes(out, literal, sizeof literal)

static enum status give_transfer(struct output *out, const struct range *range, const void *bytes)
{
    if (range->length > (uint32_t)(out->end - out->at) - 3 * 4)
        return BAD_PARAMETERS;
    give(out, range->length);
    give(out, range->start);
    give_bytes(out, bytes, range->length);
    return OK;
}

static bool is_within(const struct range *range, uint32_t base, uint32_t size)
{
    return range->start - base <= size && range->length <= size - (range->start - base);
}

static enum status describe_target(struct output *out)
{
    GIVE_TEXT(out, "2.0");
    give(out, MAX_DATAGRAM);
    give(out, SYSTEM_MODE);
    give(out, STANDALONE);
    GIVE_TEXT(out, "none (standalone)");
    /* No processor type, coprocessor, write protection or page size. */
    for (unsigned word = 0; word < 4; word++)
        give(out, 0);
    give(out, BIG_END_FIRST);
    GIVE_TEXT(out, "flatsat LEON3");
    GIVE_TEXT(out, "obsw-wdb.elf");
    give(out, RAM_BASE);
    give(out, RAM_BYTES);
    /* No further regions, and no pool of memory for the host. */
    for (unsigned word = 0; word < 4; word++)
        give(out, 0);
    return OK;
}

/* Only RAM: an access elsewhere may trap, or disturb a device. */
static enum status access_memory(bool is_write, struct input *in, struct output *out)
{
    struct range range;
    (is_write ? take_transfer : take_region)(in, &range);
    if (in->is_bad)
        return BAD_PARAMETERS;
    if (!is_within(&range, RAM_BASE, RAM_BYTES))
        return MEMORY_FAULT;
    target_spill_windows();
    if (!is_write)
        return give_transfer(out, &range, (const void *)range.start);
    copy((void *)range.start, range.bytes, range.length);
    /* It may have been code. A LEON3 empties its whole cache, whatever the address. */
    __asm__ volatile("flush %0" : : "r"(range.start) : "memory");
    return OK;
}

static enum status access_registers(bool is_write, struct input *in, struct output *out)
{
    struct range range;
    struct registers registers;
    uint32_t set = take(in);
    enum status context = take_context(in);
    (is_write ? take_transfer : take_region)(in, &range);
    if (in->is_bad || set != INTEGER_REGISTERS || !is_within(&range, 0, sizeof registers))
        return BAD_PARAMETERS;
    if (context != OK)
        return context;
    target_get_registers(&registers);
    uint8_t *part = (uint8_t *)&registers + range.start;
    if (!is_write)
        return give_transfer(out, &range, part);
    copy(part, range.bytes, range.length);
    return target_set_registers(&registers) ? OK : BAD_PARAMETERS;
}

static enum status control_context(uint32_t procedure, struct input *in, struct output *out)
{
    enum status status = take_context(in);
    if (procedure == GET_STATUS)
        give(out, is_suspended);
    else if (status == OK)
        is_suspended = procedure == SUSPEND;
    return status;
}

enum status perform(uint32_t procedure, struct input *in, struct output *out)
{
    switch (procedure) {
    case PING:
    case DISCONNECT:
        return OK;
    case CONNECT:
        return describe_target(out);
    case SET_MODE:
        return take(in) == SYSTEM_MODE ? OK : in->is_bad ? BAD_PARAMETERS : WRONG_MODE;
    case GET_MODE:
        give(out, SYSTEM_MODE);
        return OK;
    case READ_MEMORY:
    case WRITE_MEMORY:
        return access_memory(procedure == WRITE_MEMORY, in, out);
    case SUSPEND:
    case RESUME:
    case GET_STATUS:
        return control_context(procedure, in, out);
    case GET_REGISTERS:
    case SET_REGISTERS:
        return access_registers(procedure == SET_REGISTERS, in, out);
    default:
        return NO_SUCH_PROCEDURE;
    }
}
