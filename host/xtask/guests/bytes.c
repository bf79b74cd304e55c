/* Byte handling: event texts are formatted, searched, compressed, cut into packets, framed, and read back. */
#include "guest.h"

enum { LOG_BYTES = 8192, MIN_MATCH = 3, MAX_MATCH = 18, WINDOW = 4095, HEADER = 6, FLAG = 0x7e, ESCAPE = 0x7d };

SEPARATE void copy(u8 *to, const u8 *from, u32 size) {
    if ((((u32)to | (u32)from) & 3) == 0)
        for (; size >= 4; size -= 4, to += 4, from += 4) *(u32 *)to = *(const u32 *)from;
    while (size--) *to++ = *from++;
}

SEPARATE u32 length(const char *text) {
    const char *end = text;
    while (*end) end++;
    return end - text;
}

SEPARATE int compare(const u8 *a, const u8 *b, u32 size) {
    for (; size; size--, a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

static const char *const words[] = {
    "nominal ", "wheel ", "speed ", "battery ", "voltage ", "mode ", "sun sensor ", "heater ",
    "limit ", "star tracker ", "lost ", "acquired ", "payload ", "memory scrub ", "timeout ", "safe ",
};

SEPARATE u32 write_log(u8 *log) {
    u8 *end = log;
    while (end < log + LOG_BYTES - 100) {
        for (u32 count = 2 + (random32() & 3); count; count--) {
            const char *word = words[random_skewed(4) + (count & 1)];
            u32 size = length(word);
            copy(end, (const u8 *)word, size);
            end += size;
        }
        for (u32 value = random_skewed(12); value; value >>= 4) *end++ = "0123456789ABCDEF"[value & 15];
        *end++ = '\n';
    }
    return end - log;
}

SEPARATE u32 occurrences(const u8 *log, u32 size, const char *word) {
    u32 found = 0, word_size = length(word);
    for (u32 at = 0; at + word_size <= size; at++)
        found += log[at] == *word && compare(log + at, (const u8 *)word, word_size) == 0;
    return found;
}

/* LZSS: a byte of flags, then eight items, each a literal or a 12-bit distance with a 4-bit length. */
SEPARATE u32 compress(u8 *out, const u8 *in, u32 size) {
    static u16 last_seen[1024];
    u32 written = 0, flags = 0;
    for (u32 at = 0, item = 0; at < size; item++) {
        if (item % 8 == 0) out[flags = written++] = 0;
        u16 *seen = &last_seen[(in[at] << 6 ^ in[at + 1] << 3 ^ in[at + 2]) & 1023];
        u32 distance = at - *seen, match = 0;
        *seen = at;
        if (distance - 1 < WINDOW)
            while (match < MAX_MATCH && at + match < size && in[at + match] == in[at + match - distance]) match++;
        if (match < MIN_MATCH) {
            out[written++] = in[at++];
            continue;
        }
        out[flags] |= 1 << item % 8;
        out[written++] = distance >> 4;
        out[written++] = distance << 4 | (match - MIN_MATCH);
        at += match;
    }
    return written;
}

SEPARATE u32 expand(u8 *out, const u8 *in, u32 size) {
    u8 *end = out;
    for (u32 at = 0, item = 0, flags = 0; at < size; item++, flags >>= 1) {
        if (item % 8 == 0) flags = in[at++];
        if (!(flags & 1)) {
            *end++ = in[at++];
            continue;
        }
        const u8 *from = end - (in[at] << 4 | in[at + 1] >> 4);
        for (u32 match = (in[at + 1] & 15) + MIN_MATCH; match; match--) *end++ = *from++;
        at += 2;
    }
    return end - out;
}

SEPARATE u16 crc16(const u8 *data, u32 size) {
    u16 crc = 0xffff;
    while (size--) {
        u8 x = crc >> 8 ^ *data++;
        x ^= x >> 4;
        crc = crc << 8 ^ x << 12 ^ x << 5 ^ x;
    }
    return crc;
}

/* Space packets of uneven sizes with a CRC, in byte-stuffed frames. */
SEPARATE u32 send(u8 *line, const u8 *data, u32 size) {
    static u8 packet[300];
    u8 *end = line;
    for (u32 count = 0; size; count++) {
        u32 part = 20 + (random32() & 255);
        if (part > size) part = size;
        packet[0] = 0x08, packet[1] = 0x42, packet[2] = 0xc0 | count >> 8, packet[3] = count;
        packet[4] = (part + 1) >> 8, packet[5] = part + 1;
        copy(packet + HEADER, data, part);
        u16 crc = crc16(packet, HEADER + part);
        packet[HEADER + part] = crc >> 8, packet[HEADER + part + 1] = crc;
        for (u32 i = 0; i < HEADER + part + 2; i++) {
            u8 byte = packet[i];
            if (byte == FLAG || byte == ESCAPE) *end++ = ESCAPE, byte ^= 0x20;
            *end++ = byte;
        }
        *end++ = FLAG;
        data += part, size -= part;
    }
    return end - line;
}

SEPARATE u32 receive(u8 *data, const u8 *line, u32 size) {
    static u8 packet[300];
    u32 received = 0, filled = 0;
    for (const u8 *end = line + size; line < end; line++) {
        if (*line != FLAG) {
            packet[filled++] = *line == ESCAPE ? *++line ^ 0x20 : *line;
            continue;
        }
        if (crc16(packet, filled) == 0) {
            u32 part = (packet[4] << 8 | packet[5]) - 1;
            copy(data + received, packet + HEADER, part);
            received += part;
        }
        filled = 0;
    }
    return received;
}

int main(void) {
    static u8 log[LOG_BYTES], packed[2 * LOG_BYTES], line[4 * LOG_BYTES], received[2 * LOG_BYTES], unpacked[LOG_BYTES];
    u32 checksum = 0;
    for (u32 round = 0; round < 5000; round++) {
        u32 size = write_log(log);
        checksum = mix(checksum, occurrences(log, size, words[round % COUNT(words)]));
        u32 sent = send(line, packed, compress(packed, log, size));
        u32 expanded = expand(unpacked, received, receive(received, line, sent));
        if (expanded != size || compare(log, unpacked, size)) return 1;
        checksum = mix(mix(checksum, sent), line[sent - 2]);
    }
    report("bytes", checksum);
    return 0;
}
