#include "console.h"

#include <stdarg.h>

#include "board.h"

static void put_text(const char *text)
{
    while (*text)
        put_char(*text++);
}

static void put_number(unsigned value, unsigned base, int digits)
{
    if (value >= base || digits > 1)
        put_number(value / base, base, digits - 1);
    put_char("0123456789abcdef"[value % base]);
}

void say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    for (; *format; format++) {
        if (*format != '%')
            put_char(*format);
        else if (*++format == 's')
            put_text(va_arg(values, const char *));
        else if (*format == 'x')
            put_number(va_arg(values, unsigned), 16, 8);
        else
            put_number(va_arg(values, unsigned), 10, 1);
    }
    va_end(values);
    put_char('\n');
}
