/* Draws a number in each run, and does what its key `deed` says in a quarter of them. */
#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "flatsat.h"

struct state { char deed[16]; int64_t draws; double drawn; };

static int64_t draws_in_this_process;

static void hang(void) {
    FILE *file = fopen("stuck", "a");
    fprintf(file, "%d\n", (int)getpid());
    fclose(file);
    for (;;) pause();
}

static void draw(fs_model *m, void *state) {
    struct state *s = state;
    s->draws = ++draws_in_this_process;
    s->drawn = fs_uniform(m);
    puts("{\"Ok\":[]}");
    fflush(stdout);
    if (s->drawn < 0.75) return;
    fputs("bad luck\n", stderr);
    if (!strcmp(s->deed, "abort")) abort();
    if (!strcmp(s->deed, "exit")) exit(0);
    if (!strcmp(s->deed, "vanish")) syscall(SYS_exit_group, 0);
    if (!strcmp(s->deed, "kill")) raise(SIGKILL);
    if (!strcmp(s->deed, "hang")) hang();
}

FLATSAT_MODEL(m) {
    struct state *s = fs_state(m, sizeof *s);
    fs_require(m, "deed", &s->deed);
    fs_field(m, "draws", "", &s->draws);
    fs_field(m, "drawn", "", &s->drawn);
    fs_cyclic(m, "draw", 1000 * FS_MS, 0, draw);
    if (!strcmp(s->deed, "vanish_early")) syscall(SYS_exit_group, 0);
    if (!strcmp(s->deed, "hang_early")) hang();
}
