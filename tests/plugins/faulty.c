/* Transmits on the bus, and after a second does what its key `deed` says. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "flatsat.h"

struct state { char deed[16], label[4]; int64_t count; };

static int descend(volatile char *above) {
    volatile char frame[256] = {*above};
    return frame[0] == 1 ? 0 : descend(frame) + frame[1];
}

static int status_of_child(bool crashes) {
    int status = -1;
    if (fork() == 0) crashes ? abort() : _exit(0);
    wait(&status);
    return status;
}

static void step(fs_model *m, void *state) {
    struct state *s = state;
    fs_transmit(m, 1, &(uint16_t){s->count}, 1);
    if (s->count++ < 100) return;
    if (!strcmp(s->deed, "null")) *(volatile int *)(intptr_t)s->label[0] = 1;
    if (!strcmp(s->deed, "abort")) abort();
    if (!strcmp(s->deed, "exit")) exit(0);
    if (!strcmp(s->deed, "_exit")) _exit(0);
    if (!strcmp(s->deed, "_Exit")) _Exit(0);
    if (!strcmp(s->deed, "quick_exit")) quick_exit(0);
    if (!strncmp(s->deed, "fork", 4)) fs_fail(m, status_of_child(s->deed[4]) ? "its child failed" : "its child ended well");
    if (!strcmp(s->deed, "recurse")) s->count = descend(s->label);
    if (!strcmp(s->deed, "pointer")) fs_transmit(m, 1, (uint16_t *)16, 1);
    if (!strcmp(s->deed, "fail")) fs_fail(m, "the bearing has seized");
    if (!strcmp(s->deed, "handle")) fs_arm(m, 0, 1);
    if (!strcmp(s->deed, "argument")) fs_argument_int(m);
    if (!strcmp(s->deed, "late")) fs_field(m, "late", "", &s->count);
}

FLATSAT_MODEL(m) {
    struct state *s = fs_state(m, sizeof *s);
    static int64_t shared;
    fs_require(m, "deed", &s->deed);
    fs_field(m, "count", "", &s->count);
    fs_field(m, "label", "", &s->label);
    fs_cyclic(m, "step", 10 * FS_MS, 0, step);
    fs_terminal(m, 1);
    fs_transmits(m, 1, NULL);
    if (!strcmp(s->deed, "clash")) fs_routine(m, "count", FS_NOTHING, FS_NOTHING, step);
    if (!strcmp(s->deed, "outside")) fs_field(m, "shared", "", &shared);
    if (!strcmp(s->deed, "early")) fs_now(m);
    if (!strcmp(s->deed, "stillborn")) abort();
    if (!strcmp(s->deed, "unborn")) _exit(0);
}
