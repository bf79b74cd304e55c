/* A large code footprint: 2,048 different functions, a few of them called often and most of them seldom.
   The preprocessor makes each from its number. Tasks call services, and both call helpers. */
#include "guest.h"

enum { TASKS = 1024, SERVICES = 512, HELPERS = 512 };

struct record {
    u32 value, count, flags;
    short limit;
    u8 mode, history[8];
    float gain;
};
static struct record records[1024];

#define EACH4(M, n) M(n##0) M(n##1) M(n##2) M(n##3)
#define EACH8(M, n) EACH4(M, n) M(n##4) M(n##5) M(n##6) M(n##7)
#define EACH64(M, n) EACH8(M, n##0) EACH8(M, n##1) EACH8(M, n##2) EACH8(M, n##3) \
                     EACH8(M, n##4) EACH8(M, n##5) EACH8(M, n##6) EACH8(M, n##7)
#define EACH512(M, n) EACH64(M, n##0) EACH64(M, n##1) EACH64(M, n##2) EACH64(M, n##3) \
                      EACH64(M, n##4) EACH64(M, n##5) EACH64(M, n##6) EACH64(M, n##7)
/* The numbers are octal. */
#define EACH(M) EACH512(M, 00) EACH512(M, 01) EACH512(M, 02) EACH512(M, 03)

#define DECLARE(n) SEPARATE u32 function##n(u32 x);
#define NAME(n) function##n,
EACH(DECLARE)
/* A constant index into this becomes a direct call. */
static u32 (*const functions[])(u32) = {EACH(NAME)};

/* One of `count` functions from `first` on. Low ones have the most callers. */
#define CALLEE(first, count) functions[first + ((H >> 8) % count >> (H >> 20) % 6)]

/* One statement, of a kind and with constants that a hash of the function and its place in it picks. */
#define STATEMENT(n, place) { \
    enum { \
        SPREAD = (n * 16u + place + 1) * 2654435761u, H = (SPREAD ^ SPREAD >> 15) * 2246822519u >> 4, \
        KIND = H % 11, SHIFT = 1 + (H >> 5) % 13, \
    }; \
    struct record *r = &records[(n + (H >> 9) % 3 * 97) % COUNT(records)]; \
    if (KIND == 0) { r->value += (int)(x - r->value) >> SHIFT; x ^= r->value; } \
    if (KIND == 1) { if ((x >> SHIFT & 1023) > 990) { r->count++; r->flags |= 1 << SHIFT; x += r->limit; } } \
    if (KIND == 2) { r->flags = (r->flags & ~(15 << SHIFT)) | (x & 15) << SHIFT; x += H >> 16; } \
    if (KIND == 3) { for (u32 i = 0; i <= (r->mode & 7); i++) x += r->history[i] << SHIFT; } \
    if (KIND == 4) { r->history[r->count++ & 7] = x; x = x * (H >> 17 | 1) + 1; } \
    if (KIND == 5) { if (r->mode & 1 << SHIFT % 8) x ^= x >> SHIFT; else { r->limit = x; x -= r->count; } } \
    if (KIND == 6) { r->gain = r->gain * 0.5f + (int)(x & 4095); x += (int)r->gain; } \
    if (KIND == 7) { if ((short)x > r->limit) r->limit++; else r->limit -= SHIFT; x = x << SHIFT | x >> (32 - SHIFT); } \
    if (KIND == 8 && n < TASKS) x += CALLEE(TASKS, SERVICES)(x); \
    if (KIND == 9 && n < TASKS + SERVICES) x ^= CALLEE(TASKS + SERVICES, HELPERS)(x + SHIFT); \
    if (KIND == 10 && n < TASKS && !(x & 7 << SHIFT)) x -= CALLEE(TASKS, SERVICES)(r->value); \
}

#define DEFINE(n) SEPARATE u32 function##n(u32 x) { \
    STATEMENT(n, 0) STATEMENT(n, 1) STATEMENT(n, 2) STATEMENT(n, 3) STATEMENT(n, 4) STATEMENT(n, 5) \
    return x; \
}
EACH(DEFINE)

int main(void) {
    static u16 schedule[4096];
    for (u32 i = 0; i < COUNT(records); i++) records[i].mode = random32();
    for (u32 i = 0; i < COUNT(schedule); i++) schedule[i] = random_skewed(10);
    u32 checksum = 0;
    /* Mostly a fixed cycle, with sporadic work in between. The factor scatters the busy tasks over the code. */
    for (u32 slot = 0; slot < 4000000; slot++) {
        u32 task = slot % 8 ? schedule[slot % COUNT(schedule)] : random_skewed(10);
        checksum = mix(checksum, functions[task * 397 % TASKS](checksum + slot));
    }
    report("large", checksum);
    return 0;
}
