/* Division: clock conversions in 64 bits, calibration curves, decimal digits and ratios. */
#include "guest.h"

/* The processor's own division of 64 bits by 32, which needs high < divisor. */
static inline u32 divide_step(u32 high, u32 low, u32 divisor) {
    u32 quotient;
    __asm__("wr %1, %%y; nop; nop; nop; udiv %2, %3, %0" : "=r"(quotient) : "r"(high), "r"(low), "r"(divisor));
    return quotient;
}

SEPARATE u64 divide64(u64 dividend, u32 divisor, u32 *remainder) {
    u32 high = dividend >> 32, low = divide_step(high % divisor, dividend, divisor);
    *remainder = (u32)dividend - low * divisor;
    return (u64)(high / divisor) << 32 | low;
}

/* Shift and subtract, for a divisor that does not fit a register. */
SEPARATE u32 divide_wide(u64 dividend, u64 divisor) {
    u32 quotient = 0, steps = 1;
    while (divisor < dividend >> 1) divisor <<= 1, steps++;
    for (; steps; steps--, divisor >>= 1) {
        quotient <<= 1;
        if (dividend >= divisor) dividend -= divisor, quotient++;
    }
    return quotient;
}

SEPARATE u32 time_stamp(u64 ticks, u32 hertz) {
    u32 fraction, second, rest;
    u32 day = divide64(divide64(ticks, hertz, &fraction), 86400, &second);
    u32 nanosecond = divide64((u64)fraction * 1000000000, hertz, &rest);
    return mix(mix(mix(day, second / 3600), second / 60 % 60), nanosecond);
}

static struct { int raw, value; } curve[] = {
    {-32768, -2730}, {-20000, -1100}, {-7000, -150}, {0, 40}, {9000, 310}, {21000, 1250}, {32768, 900},
};

SEPARATE int calibrate(int raw) {
    u32 i = 0;
    while (raw >= curve[i + 1].raw) i++;
    int rise = curve[i + 1].value - curve[i].value, run = curve[i + 1].raw - curve[i].raw;
    return curve[i].value + (raw - curve[i].raw) * rise / run;
}

SEPARATE u32 digit_sum(u32 value, u32 base) {
    u32 sum = 0;
    for (; value; value /= base) sum += value % base;
    return sum;
}

SEPARATE u32 common_divisor(u32 a, u32 b) {
    while (b) {
        u32 rest = a % b;
        a = b, b = rest;
    }
    return a;
}

SEPARATE u32 square_root(u32 value) {
    u32 root = 256;
    for (u32 next; (next = (root + value / root) / 2) < root;) root = next;
    return root;
}

int main(void) {
    u32 checksum = 0;
    u64 ticks = 1ull << 44;
    for (u32 round = 0; round < 5000000; round++) {
        u32 random = random32();
        ticks += random >> 8;
        checksum = mix(checksum, time_stamp(ticks, 40000000 + (random & 1023)));
        checksum = mix(checksum, calibrate((short)random) + calibrate((int)random >> 16));
        checksum = mix(checksum, digit_sum(random, 10) + square_root(1 + (random >> 17)));
        checksum = mix(checksum, common_divisor(random >> 16, 1 + (round & 4095)));
        if (round % 4 == 0) checksum = mix(checksum, divide_wide(ticks, 5400ull * 40000000));
    }
    report("divide", checksum);
    return 0;
}
