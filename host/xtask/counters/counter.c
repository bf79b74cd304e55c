/* Adds 1 to its field `count` at every period. */
#include "flatsat.h"

static void step(fs_model *m, void *count) { ++*(int64_t *)count; }

FLATSAT_MODEL(m) {
    int64_t *count = fs_state(m, sizeof *count);
    fs_field(m, "count", "", count);
    fs_cyclic(m, "step", fs_duration(m, "period", FS_MS), fs_duration(m, "phase", 0), step);
}
