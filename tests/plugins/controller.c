/* A bus controller that also uses every way of reaching another model. */
#include "flatsat.h"

struct state {
    int32_t torque, reset_tick, update, alarm, later;
    int64_t demand, speed, silences, ticks, taken, alarms;
    double amplified;
    uint16_t heard[2];
};

static void demanded(fs_model *m, void *state) {
    struct state *s = state;
    fs_load(m, s->torque, &(uint16_t){s->demand}, 1);
    fs_send(m, s->torque);
    fs_arm(m, s->later, 250 * FS_MS);
}

static void polled(fs_model *m, void *state) {
    struct state *s = state;
    if (fs_succeeded(m) && fs_argument_words(m, s->heard, 2) == 1) s->speed = s->heard[0];
    s->silences += fs_status(m) == -1;
}

static void later(fs_model *m, void *state) {
    struct state *s = state;
    s->amplified = s->ticks;
    fs_call(m, s->reset_tick);
    s->taken = fs_result_int(m);
    fs_call(m, s->update);
    fs_call(m, s->alarm);
}

static void alarmed(fs_model *m, void *state) { ((struct state *)state)->alarms = fs_now(m); }

FLATSAT_MODEL(m) {
    struct state *s = fs_state(m, sizeof *s);
    fs_input(m, "demand", "mN m", &s->demand);
    fs_on_write(m, "demand", demanded);
    fs_field(m, "speed", "", &s->speed);
    fs_field(m, "silences", "", &s->silences);
    fs_field(m, "taken", "", &s->taken);
    fs_field(m, "alarmed_at", "ns", &s->alarms);
    fs_field(m, "heard", "", &s->heard);
    fs_reads(m, "tick.count", &s->ticks);
    fs_writes(m, "amp.input", &s->amplified);
    s->reset_tick = fs_calls(m, "tick.reset", FS_NOTHING, FS_INT);
    s->update = fs_raises(m, "amp.update", FS_NOTHING);
    s->later = fs_timer(m, "later", later);
    fs_on_event(m, "power.low", alarmed);
    s->alarm = fs_emits(m, "power.low");
    fs_controller(m, 100 * FS_MS);
    fs_message(m, FS_FROM(5, 2, 1), true, polled);
    fs_message(m, FS_FROM(9, 2, 1), true, polled);
    s->torque = fs_message(m, FS_TO(5, 1, 1), false, NULL);
}
