#include "crc32.h"

/* table[n][b] is the remainder of byte b with n zero bytes after it. The bytes of each entry, and of the
 * running value, are reversed, so that a big-endian word of the message can be taken as it is loaded. */
static uint32_t table[4][256];

static uint32_t reverse(uint32_t word)
{
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

static uint32_t add_byte(uint32_t state, uint8_t byte)
{
    return state << 8 ^ table[0][state >> 24 ^ byte];
}

void crc32_initialise(void)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (0xEDB88320 & -(remainder & 1));
        table[0][byte] = reverse(remainder);
    }
    for (int zeros = 1; zeros < 4; zeros++)
        for (unsigned byte = 0; byte < 256; byte++)
            table[zeros][byte] = add_byte(table[zeros - 1][byte], 0);
}

uint32_t crc32_update(uint32_t crc, const void *bytes, unsigned count)
{
    typedef uint32_t __attribute__((may_alias)) word_t;
    const word_t *word = bytes, *end = word + count / 4;
    uint32_t state = reverse(~crc);
    while (word != end) {
        state ^= *word++;
        state = table[3][state >> 24] ^ table[2][state >> 16 & 0xFF] ^ table[1][state >> 8 & 0xFF] ^
                table[0][state & 0xFF];
    }
    for (unsigned byte = 0; byte < count % 4; byte++)
        state = add_byte(state, ((const uint8_t *)end)[byte]);
    return ~reverse(state);
}
