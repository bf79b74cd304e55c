/* The flight software without an operating system. */
#include <stdint.h>

#include "../ace.h"
#include "../board.h"
#include "../camera.h"
#include "../console.h"

#define UART ((volatile uint32_t *)0x80000100)
#define IRQMP ((volatile uint32_t *)0x80000200)
#define GPTIMER ((volatile uint32_t *)0x80000300)

enum { UART_DATA, UART_STATUS, UART_CONTROL };
enum { TRANSMIT_ENABLE = 1 << 1, TRANSMITTER_EMPTY = 1 << 2 };
enum { IRQMP_MASK = 0x40 / 4 };
enum { TIMER_CONFIGURATION = 2, TIMER_RELOAD = 5, TIMER_CONTROL = 6 };
enum { ENABLE = 1 << 0, RESTART = 1 << 1, LOAD = 1 << 2, INTERRUPT_ENABLE = 1 << 3 };

/* The boot loader has set the timers' scaler to this. */
#define TIMER_HZ 1000000

#define TEXT_OF(tokens) #tokens
#define TEXT(macro) TEXT_OF(macro)

static unsigned timer_irq;
static volatile uint32_t ticks;

void put_char(char c)
{
    while (!(UART[UART_STATUS] & TRANSMITTER_EMPTY))
        ;
    UART[UART_DATA] = c;
}

/* start.S calls this with other interrupts masked. */
void handle_interrupt(unsigned irq)
{
    if (irq == ACE_IRQ)
        ace_interrupt();
    else if (irq == timer_irq)
        ticks++;
}

int main(void)
{
    UART[UART_CONTROL] = TRANSMIT_ENABLE;
    say("camera flight software, without an operating system");
#ifdef SOURCES
    say("built from sources " TEXT(SOURCES));
#endif
    if (!camera_initialise())
        return 1;

    timer_irq = GPTIMER[TIMER_CONFIGURATION] >> 3 & 31;
    GPTIMER[TIMER_RELOAD] = TIMER_HZ / TASK_HZ - 1;
    GPTIMER[TIMER_CONTROL] = ENABLE | RESTART | LOAD | INTERRUPT_ENABLE;
    IRQMP[IRQMP_MASK] = 1 << timer_irq | 1 << ACE_IRQ;

    for (;;) {
        uint32_t seen = ticks;
        camera_step();
        /* A tick between the test and the power-down costs one period, and nothing else. */
        while (ticks == seen)
            __asm__ volatile("wr %g0, %asr19");
    }
}
