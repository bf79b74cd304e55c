/* The on-board computer, and what the flight software needs from bare/ or rtems/. */
#ifndef BOARD_H
#define BOARD_H

/* These agree with the bench file. */
#define ACE_REGISTERS 0x20000000
#define ACE_RAM 0x20010000
#define ACE_IRQ 5

#define TASK_HZ 100

void put_char(char c);

#endif
