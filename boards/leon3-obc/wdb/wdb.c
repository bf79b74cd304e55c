#include "wdb.h"

#include "bytes.h"
#include "net.h"
#include "procedures.h"

enum { PROGRAM = 0x55555555, VERSION = 1, RPC_VERSION = 2 };
enum { CALL, REPLY };
enum { ACCEPTED, NO_SUCH_PROGRAM, NO_SUCH_VERSION };
/* Offsets in both kinds of message, in a call, and in a reply. The checksum leaves out the xid. */
enum { XID_BYTES = 4, KIND = 4 };
enum { CALL_RPC_VERSION = 8, CALL_PROGRAM = 12, CALL_VERSION = 16, CALL_PROCEDURE = 20, CALL_AUTH = 24 };
enum { CALL_CHECKSUM = 40, CALL_SIZE = 44, CALL_SEQUENCE = 48, CALL_BODY = 52 };
enum { REPLY_CHECKSUM = 24, REPLY_SIZE = 28, REPLY_STATUS = 32, REPLY_BODY = 36 };

static bool is_connected;

/* The last call of the host that connected, and the reply, in case that was lost. */
static struct {
    uint32_t sequence, procedure, checksum;
    unsigned length;
    uint8_t reply[MAX_DATAGRAM];
} last;

static uint8_t reply[MAX_DATAGRAM];

static struct output begin_reply(uint32_t acceptance)
{
    struct output out = {&reply[KIND], &reply[MAX_DATAGRAM]};
    give(&out, REPLY);
    /* Not denied, and with an empty verifier. */
    for (unsigned word = 0; word < 3; word++)
        give(&out, 0);
    give(&out, acceptance);
    return out;
}

static unsigned refuse(uint32_t acceptance)
{
    struct output out = begin_reply(acceptance);
    if (acceptance == NO_SUCH_VERSION) {
        give(&out, VERSION);
        give(&out, VERSION);
    }
    return out.at - reply;
}

/* The body is in place, up to `end`. */
static unsigned finish_reply(enum status status, const uint8_t *end)
{
    unsigned length = status == OK ? end - reply : REPLY_BODY;
    begin_reply(ACCEPTED);
    put32(&reply[REPLY_CHECKSUM], 0xFFFF0000);
    put32(&reply[REPLY_SIZE], length - XID_BYTES);
    put32(&reply[REPLY_STATUS], status);
    put16(&reply[REPLY_CHECKSUM + 2], checksum(0, &reply[XID_BYTES], length - XID_BYTES));
    return length;
}

static bool is_intact(const uint8_t *call, unsigned length)
{
    if (length < CALL_BODY)
        return false;
    for (unsigned at = CALL_AUTH; at < CALL_CHECKSUM; at++)
        if (call[at])
            return false;
    return get32(&call[CALL_SIZE]) == length - XID_BYTES && !checksum(0, &call[XID_BYTES], length - XID_BYTES);
}

static unsigned serve(const uint8_t *call, unsigned length)
{
    const uint32_t sequence = get32(&call[CALL_SEQUENCE]), procedure = get32(&call[CALL_PROCEDURE]);
    const uint32_t sum = get32(&call[CALL_CHECKSUM]);
    /* Whoever connects takes over, or a host that vanished would keep the agent for ever. */
    if (procedure != CONNECT) {
        if (last.length && sequence == last.sequence && procedure == last.procedure && sum == last.checksum) {
            copy(reply, last.reply, last.length);
            return last.length;
        }
        if (!is_connected || sequence >> 16 != last.sequence >> 16) {
            enum status refusal = is_connected ? ANOTHER_HOST : NOT_CONNECTED;
            return finish_reply(procedure == PING ? OK : refusal, &reply[REPLY_BODY]);
        }
        /* A late copy of an old call must not undo a newer one. */
        if ((int16_t)(sequence - last.sequence) <= 0)
            return 0;
    }
    struct input in = {&call[CALL_BODY], &call[length], false};
    struct output out = {&reply[REPLY_BODY], &reply[MAX_DATAGRAM]};
    enum status status = perform(procedure, &in, &out);
    is_connected = procedure != DISCONNECT;
    last.sequence = sequence;
    last.procedure = procedure;
    last.checksum = sum;
    last.length = finish_reply(status, out.at);
    copy(last.reply, reply, last.length);
    return last.length;
}

unsigned wdb_answer(uint8_t *datagram, unsigned length)
{
    if (length < CALL_CHECKSUM || get32(&datagram[KIND]) != CALL ||
        get32(&datagram[CALL_RPC_VERSION]) != RPC_VERSION)
        return 0;
    length = get32(&datagram[CALL_PROGRAM]) != PROGRAM   ? refuse(NO_SUCH_PROGRAM)
             : get32(&datagram[CALL_VERSION]) != VERSION ? refuse(NO_SUCH_VERSION)
             : is_intact(datagram, length)               ? serve(datagram, length)
                                                         : 0;
    if (length)
        copy(&datagram[XID_BYTES], &reply[XID_BYTES], length - XID_BYTES);
    return length;
}
