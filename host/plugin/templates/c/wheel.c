/* A reaction wheel on the 1553 bus. Subaddress 1 takes a torque in mN m; 2 gives the speed in 0.1 rad/s. */
#include "flatsat.h"

struct wheel { double inertia, max_speed, torque, speed; };

static void commanded(fs_model *m, void *state) {
    uint16_t words[32];
    fs_argument_words(m, words, 32);
    ((struct wheel *)state)->torque = (int16_t)words[0] / 1000.0;
}

static void step(fs_model *m, void *state) {
    struct wheel *w = state;
    w->speed += w->torque / w->inertia * 0.01;
    if (w->speed > w->max_speed) w->speed = w->max_speed;
    if (w->speed < -w->max_speed) w->speed = -w->max_speed;
    fs_transmit(m, 2, &(uint16_t){(int16_t)(w->speed * 10)}, 1);
}

FLATSAT_MODEL(m) {
    struct wheel *w = fs_state(m, sizeof *w);
    int64_t address = 0;
    w->max_speed = 600;
    fs_require(m, "address", &address);
    fs_require(m, "inertia", &w->inertia);
    fs_parameter(m, "max_speed", &w->max_speed);
    if (!(w->inertia > 0)) fs_fail(m, "the inertia must be above zero");
    fs_field(m, "torque", "N m", &w->torque);
    fs_field(m, "speed", "rad/s", &w->speed);
    fs_cyclic(m, "step", 10 * FS_MS, 0, step);
    fs_terminal(m, address);
    fs_receives(m, 1, commanded);
    fs_transmits(m, 2, NULL);
}
