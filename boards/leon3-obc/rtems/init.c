/* The flight software as an RTEMS application, for the leon3 BSP. */
#include <bsp.h>
#include <rtems.h>
#include <rtems/bspIo.h>
#include <rtems/irq-extension.h>
#include <stdlib.h>

#include "../ace.h"
#include "../board.h"
#include "../camera.h"
#include "../console.h"

void put_char(char c)
{
    rtems_putc(c);
}

static void handle_ace(void *unused)
{
    (void)unused;
    ace_interrupt();
}

static void require(rtems_status_code status)
{
    if (status != RTEMS_SUCCESSFUL) {
        say("cannot start: %s", rtems_status_text(status));
        exit(1);
    }
}

static void Init(rtems_task_argument unused)
{
    (void)unused;
    say("camera flight software, on RTEMS");
    if (!camera_initialise())
        exit(1);

    rtems_id period;
    require(rtems_interrupt_handler_install(ACE_IRQ, "ACE", RTEMS_INTERRUPT_UNIQUE, handle_ace, NULL));
    require(rtems_rate_monotonic_create(rtems_build_name('C', 'A', 'M', ' '), &period));
    for (;;) {
        rtems_rate_monotonic_period(period, 1);
        camera_step();
    }
}

#define CONFIGURE_APPLICATION_NEEDS_CLOCK_DRIVER
#define CONFIGURE_MICROSECONDS_PER_TICK (1000000 / TASK_HZ)
#define CONFIGURE_MAXIMUM_TASKS 1
#define CONFIGURE_MAXIMUM_PERIODS 1
#define CONFIGURE_RTEMS_INIT_TASKS_TABLE
#define CONFIGURE_INIT
#include <rtems/confdefs.h>
