/* The agent's end of WDB 2.0, which is ONC RPC with a checksum, a size and a sequence number. */
#ifndef WDB_H
#define WDB_H

#include <stdint.h>

/* Puts the reply, of up to MAX_DATAGRAM bytes, in the call's place. Gives its length, or 0 for none. */
unsigned wdb_answer(uint8_t *datagram, unsigned length);

#endif
