/* Big-endian fields at any alignment, and the Internet checksum. */
#ifndef BYTES_H
#define BYTES_H

#include <stdint.h>

static inline uint32_t get16(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

static inline uint32_t get32(const uint8_t *at)
{
    return get16(at) << 16 | get16(at + 2);
}

static inline void put16(uint8_t *at, uint32_t value)
{
    at[0] = value >> 8;
    at[1] = value;
}

static inline void put32(uint8_t *at, uint32_t value)
{
    put16(at, value >> 16);
    put16(at + 2, value);
}

static inline void copy(void *to, const void *from, unsigned length)
{
    for (unsigned at = 0; at < length; at++)
        ((uint8_t *)to)[at] = ((const uint8_t *)from)[at];
}

/* Of `sum` and the bytes. It is 0 if they include their own checksum. */
static inline uint32_t checksum(uint32_t sum, const uint8_t *bytes, unsigned length)
{
    for (unsigned at = 0; at < length; at++)
        sum += at % 2 ? bytes[at] : bytes[at] << 8;
    while (sum >> 16)
        sum = (sum & 0xFFFF) + (sum >> 16);
    return ~sum & 0xFFFF;
}

#endif
