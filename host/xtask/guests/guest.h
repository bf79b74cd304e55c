/* What the benchmark programs share: output, random numbers and checksums. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
/* Keeps a function as it would be in a source file of its own. */
#define SEPARATE static __attribute__((noipa))

static inline void print(const char *text) {
    volatile u32 *uart = (volatile u32 *)0x80000100;
    for (; *text; text++) {
        while (!(uart[1] & 4)) {}
        uart[0] = *text;
    }
}

static inline void report(const char *name, u32 checksum) {
    static char line[] = " 00000000\n";
    for (int digit = 8; digit > 0; digit--, checksum >>= 4) line[digit] = "0123456789abcdef"[checksum & 15];
    print(name);
    print(line);
}

static inline u32 random32(void) {
    static u32 state = 2463534242u;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

/* Below 2^bits, with n about as likely as 1/n. */
static inline u32 random_skewed(u32 bits) {
    u32 random = random32(), top = 1u << ((random >> 16) * bits >> 16);
    return (top | (random & (top - 1))) - 1;
}

static inline u32 mix(u32 checksum, u32 value) { return (checksum << 5) + (checksum >> 27) + checksum + value; }
