/* What this build adds to ../board.h. These agree with the bench file. */
#ifndef CONFIG_H
#define CONFIG_H

#define RAM_BASE 0x40000000u
#define RAM_BYTES (64u << 20)

#define SMC_REGISTERS 0x20000300
#define SMC_IRQ 4

#define IP_ADDRESS 10, 0, 2, 15
#define WDB_PORT 17185

#endif
