/* A driver for the DDC ACE as bus controller. It sends one frame at a time, from either of two
 * areas, so that one frame's data can be read while the next is on the bus. */
#ifndef ACE_H
#define ACE_H

#include <stdbool.h>
#include <stdint.h>

#define ACE_MAX_MESSAGES 32

enum ace_area { ACE_AREA_A, ACE_AREA_B };

/* Returns false if there is no chip. */
bool ace_initialise(void);
void ace_interrupt(void);

/* Messages are numbered from 0 in their frame. Each is retried on bus A, and then on bus B. */
void ace_set_write(enum ace_area area, unsigned message, unsigned terminal, unsigned subaddress,
                   const uint16_t *data, unsigned words);
void ace_set_read(enum ace_area area, unsigned message, unsigned terminal, unsigned subaddress,
                  unsigned words);

void ace_start_frame(enum ace_area area, unsigned messages);
bool ace_is_busy(void);

/* What a read has brought, in the chip's RAM; null if it failed. */
const volatile uint16_t *ace_data(enum ace_area area, unsigned message);

#endif
