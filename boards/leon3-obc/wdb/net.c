/* Each answer is made in the place of its question, and goes back to the station that sent that.
 * So there is no ARP cache and no route. A length of 0 means that there is no answer. */
#include "net.h"

#include "../console.h"
#include "bytes.h"
#include "config.h"
#include "smc91c111.h"
#include "wdb.h"

enum { ETHERNET_SOURCE = 6, ETHERNET_TYPE = 12, ETHERNET_BYTES = 14 };
enum { IPV4 = 0x0800, ARP = 0x0806 };
enum { ARP_SIZES = 4, ARP_OPERATION = 6, ARP_SENDER = 8, ARP_TARGET = 18, ARP_BYTES = 28 };
enum { ARP_ETHERNET = 1, ARP_REQUEST = 1, ARP_REPLY = 2 };
enum { IP_LENGTH = 2, IP_FRAGMENT = 6, IP_TTL = 8, IP_PROTOCOL = 9, IP_CHECKSUM = 10 };
enum { IP_SOURCE = 12, IP_DESTINATION = 16, IP_BYTES = 20, ADDRESS_BYTES = 4 };
enum { WITHOUT_OPTIONS = 0x45, DONT_FRAGMENT = 0x4000, ICMP = 1, UDP = 17 };
enum { ICMP_CHECKSUM = 2, ICMP_BYTES = 8, ECHO_REPLY = 0x0000, ECHO_REQUEST = 0x0800 };
enum { UDP_DESTINATION = 2, UDP_LENGTH = 4, UDP_CHECKSUM = 6, UDP_BYTES = 8 };

static const uint8_t ADDRESS[ADDRESS_BYTES] = {IP_ADDRESS};
static uint8_t mac[MAC_BYTES];

static bool is_ours(const uint8_t *address)
{
    return get32(address) == get32(ADDRESS);
}

static unsigned answer_arp(uint8_t *arp, unsigned length)
{
    if (length < ARP_BYTES || get32(arp) != (ARP_ETHERNET << 16 | IPV4) ||
        get16(&arp[ARP_SIZES]) != (MAC_BYTES << 8 | ADDRESS_BYTES) ||
        get16(&arp[ARP_OPERATION]) != ARP_REQUEST || !is_ours(&arp[ARP_TARGET + MAC_BYTES]))
        return 0;
    put16(&arp[ARP_OPERATION], ARP_REPLY);
    copy(&arp[ARP_TARGET], &arp[ARP_SENDER], MAC_BYTES + ADDRESS_BYTES);
    copy(&arp[ARP_SENDER], mac, MAC_BYTES);
    copy(&arp[ARP_SENDER + MAC_BYTES], ADDRESS, ADDRESS_BYTES);
    return ARP_BYTES;
}

static unsigned answer_icmp(uint8_t *icmp, unsigned length)
{
    if (length < ICMP_BYTES || get16(icmp) != ECHO_REQUEST || checksum(0, icmp, length))
        return 0;
    put32(icmp, ECHO_REPLY << 16);
    put16(&icmp[ICMP_CHECKSUM], checksum(0, icmp, length));
    return length;
}

/* It covers both addresses, which lie just before the UDP header, in either order. */
static uint32_t udp_checksum(const uint8_t *udp, unsigned length)
{
    return checksum(UDP + length, udp - 2 * ADDRESS_BYTES, 2 * ADDRESS_BYTES + length);
}

static unsigned answer_udp(uint8_t *udp, unsigned length)
{
    if (length < UDP_BYTES || get16(&udp[UDP_LENGTH]) != length || get16(&udp[UDP_DESTINATION]) != WDB_PORT ||
        (get16(&udp[UDP_CHECKSUM]) && udp_checksum(udp, length)))
        return 0;
    length = wdb_answer(&udp[UDP_BYTES], length - UDP_BYTES);
    if (!length)
        return 0;
    length += UDP_BYTES;
    put32(udp, WDB_PORT << 16 | get16(udp));
    put32(&udp[UDP_LENGTH], length << 16);
    /* 0 would say that there is none. */
    uint32_t sum = udp_checksum(udp, length);
    put16(&udp[UDP_CHECKSUM], sum ? sum : 0xFFFF);
    return length;
}

static unsigned answer_ip(uint8_t *ip, unsigned length)
{
    if (length < IP_BYTES || ip[0] != WITHOUT_OPTIONS || checksum(0, ip, IP_BYTES) ||
        get16(&ip[IP_FRAGMENT]) & ~DONT_FRAGMENT || !is_ours(&ip[IP_DESTINATION]))
        return 0;
    /* The frame may be padded. */
    unsigned total = get16(&ip[IP_LENGTH]);
    if (total < IP_BYTES || total > length)
        return 0;
    length = ip[IP_PROTOCOL] == ICMP  ? answer_icmp(&ip[IP_BYTES], total - IP_BYTES)
             : ip[IP_PROTOCOL] == UDP ? answer_udp(&ip[IP_BYTES], total - IP_BYTES)
                                      : 0;
    if (!length)
        return 0;
    put16(&ip[IP_LENGTH], IP_BYTES + length);
    put16(&ip[IP_FRAGMENT], DONT_FRAGMENT);
    ip[IP_TTL] = 64;
    copy(&ip[IP_DESTINATION], &ip[IP_SOURCE], ADDRESS_BYTES);
    copy(&ip[IP_SOURCE], ADDRESS, ADDRESS_BYTES);
    put16(&ip[IP_CHECKSUM], 0);
    put16(&ip[IP_CHECKSUM], checksum(0, ip, IP_BYTES));
    return IP_BYTES + length;
}

static unsigned answer_frame(uint8_t *frame, unsigned length)
{
    bool is_from_a_group = frame[ETHERNET_SOURCE] & 1;
    if (length < ETHERNET_BYTES || is_from_a_group)
        return 0;
    unsigned type = get16(&frame[ETHERNET_TYPE]);
    length = type == ARP    ? answer_arp(&frame[ETHERNET_BYTES], length - ETHERNET_BYTES)
             : type == IPV4 ? answer_ip(&frame[ETHERNET_BYTES], length - ETHERNET_BYTES)
                            : 0;
    if (!length)
        return 0;
    copy(frame, &frame[ETHERNET_SOURCE], MAC_BYTES);
    copy(&frame[ETHERNET_SOURCE], mac, MAC_BYTES);
    return ETHERNET_BYTES + length;
}

bool net_initialise(void)
{
    if (!smc_initialise(mac)) {
        say("no Ethernet controller answers");
        return false;
    }
    say("WDB agent at %u.%u.%u.%u, UDP port %u", ADDRESS[0], ADDRESS[1], ADDRESS[2], ADDRESS[3], WDB_PORT);
    return true;
}

void net_interrupt(void)
{
    smc_interrupt(answer_frame);
}
