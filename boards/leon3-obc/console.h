#ifndef CONSOLE_H
#define CONSOLE_H

/* Prints one line. It knows %s, %u and %x, which has eight digits. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
