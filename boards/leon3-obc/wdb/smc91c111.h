/* The Ethernet controller's driver. */
#ifndef SMC91C111_H
#define SMC91C111_H

#include <stdbool.h>
#include <stdint.h>

enum { MAC_BYTES = 6, MAX_FRAME = 1514 };

/* Gives the chip's own address. Returns false if there is no such chip. */
bool smc_initialise(uint8_t mac[MAC_BYTES]);
/* Passes the waiting frames to `answer`, which may put one of up to MAX_FRAME bytes in the same
 * place and return its length, or return 0. */
void smc_interrupt(unsigned (*answer)(uint8_t *frame, unsigned length));

#endif
