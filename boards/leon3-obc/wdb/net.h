/* ARP, IPv4, ICMP echo and UDP, for a host that only ever answers. */
#ifndef NET_H
#define NET_H

#include <stdbool.h>

/* The most that one frame carries. */
enum { MAX_DATAGRAM = 1472 };

/* Returns false if there is no network chip. */
bool net_initialise(void);
void net_interrupt(void);

#endif
