/* CRC-32, as in zlib. */
#ifndef CRC32_H
#define CRC32_H

#include <stdint.h>

void crc32_initialise(void);
/* Carries `crc`, which starts at 0, over more bytes. They must be aligned to 4. */
uint32_t crc32_update(uint32_t crc, const void *bytes, unsigned count);

#endif
