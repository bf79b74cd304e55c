/* The bare flight software, with a watchdog, and with the agent in the network's interrupt. */
#include "../camera.h"
#include "config.h"
#include "net.h"
#include "target.h"

/* That file's interrupt handler and main loop run as they are, between the agent's hooks below. */
static bool initialise_with_agent(void);
static void step_with_watchdog(void);
#define handle_interrupt handle_application_interrupt
#define camera_initialise initialise_with_agent
#define camera_step step_with_watchdog
#include "../bare/main.c"
#undef handle_interrupt
#undef camera_initialise
#undef camera_step

/* Of the second timer. */
enum { WATCHDOG_CONTROL = 10 };
enum { INTERRUPT_LEVEL = 0xF00 };

static bool initialise_with_agent(void)
{
    return camera_initialise() && net_initialise();
}

static void feed_watchdog(void)
{
    GPTIMER[WATCHDOG_CONTROL] |= LOAD;
}

static void step_with_watchdog(void)
{
    /* main() has set the mask since the chip was initialised. */
    IRQMP[IRQMP_MASK] |= 1 << SMC_IRQ;
    feed_watchdog();
    camera_step();
}

static void set_interrupt_level(uint32_t level)
{
    uint32_t psr;
    __asm__ volatile("rd %%psr, %0" : "=r"(psr));
    __asm__ volatile("wr %0, %%psr\n nop\n nop\n nop" : : "r"((psr & ~INTERRUPT_LEVEL) | level) : "cc", "memory");
}

/* Sleeps inside the interrupt that brought the order. The application's interrupts wait too. */
static void stay_suspended(void)
{
    uint32_t mask = IRQMP[IRQMP_MASK];
    IRQMP[IRQMP_MASK] = 1 << timer_irq | 1 << SMC_IRQ;
    /* Tested with interrupts off, so that a second order to suspend cannot slip in before the return. */
    while (is_suspended) {
        feed_watchdog();
        set_interrupt_level(0);
        /* An order to resume that comes just before the power-down waits for the next tick. */
        if (is_suspended)
            __asm__ volatile("wr %g0, %asr19");
        set_interrupt_level(INTERRUPT_LEVEL);
    }
    IRQMP[IRQMP_MASK] = mask;
}

/* start.S calls this with other interrupts masked. */
void handle_interrupt(unsigned irq)
{
    if (interrupted) {
        /* This woke stay_suspended(), and is none of the application's business. */
        if (irq == SMC_IRQ)
            net_interrupt();
    } else if (irq == SMC_IRQ) {
        interrupted = __builtin_frame_address(0);
        net_interrupt();
        if (is_suspended)
            stay_suspended();
        interrupted = 0;
    } else {
        handle_application_interrupt(irq);
    }
}
