/* flatsat's ABI for loadable models, and a C11 interface to it. A model needs no other file and no link flags.
 *
 * A library's FLATSAT_MODEL function runs once for each instance. It takes a block of state from the host,
 * reads parameters, and declares fields and handlers. All that changes belongs in the state, which must hold
 * no pointers: the host stores, restores and resets it as bytes. Fields are members of it. They are up to
 * date when a handler starts, and those that it changed are written when it returns.
 *
 * Nothing here returns an error. The host keeps the first, and reports it when the model returns. */
#ifndef FLATSAT_H
#define FLATSAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The ABI ---- */

enum { FS_ABI = 1 };

/* A value is a type, a pointer and a count. */
enum {
    FS_NOTHING = 0,
    FS_BOOL = 1,     /* bool; for these three, a count above zero makes an array */
    FS_INT = 2,      /* int64_t */
    FS_FLOAT = 3,    /* double */
    FS_TEXT = 4,     /* char[count]: UTF-8, up to the first zero */
    FS_BYTES = 5,    /* uint8_t[count] */
    FS_WORDS = 6,    /* uint16_t[count] */
    FS_NANOSECONDS = 7 /* int64_t, from a parameter such as "10ms" */
};

enum { FS_FIELD_OWN = 0, FS_FIELD_INPUT = 1, FS_FIELD_READS = 2, FS_FIELD_WRITES = 3 };

/* What `declare` declares, with the meaning of its `a` and `b`. */
enum {
    FS_IS_ROUTINE = 0,      /* argument type, result type */
    FS_IS_INTERRUPT = 1,    /* argument type */
    FS_IS_CYCLIC = 2,       /* period, phase */
    FS_IS_TIMER = 3,
    FS_IS_SUBSCRIBER = 4,
    FS_IS_WATCHER = 5,
    FS_IS_START = 6,
    FS_IS_RESET = 7,
    FS_IS_POWER_OFF = 8,
    FS_IS_FINISH = 9,
    FS_IS_CALLER = 10,      /* argument type, result type */
    FS_IS_RAISER = 11,      /* argument type */
    FS_IS_EMITTER = 12,
    FS_IS_TERMINAL = 13,    /* address */
    FS_IS_RECEIVER = 14,    /* subaddress */
    FS_IS_TRANSMITTER = 15, /* subaddress, depth of its queue or 0 */
    FS_IS_MODE_CODE = 16,   /* code */
    FS_IS_CONTROLLER = 17,  /* length of its frame or 0 */
    FS_IS_MESSAGE = 18      /* command word, whether every frame sends it */
};

/* What `act` does, with the meaning of its `id` and its value. */
enum {
    FS_DO_FAIL = 0,     /* -, text */
    FS_DO_LOG = 1,      /* level, text */
    FS_DO_REPLY = 2,    /* -, result */
    FS_DO_ARM = 3,      /* timer, delay */
    FS_DO_DISARM = 4,   /* timer */
    FS_DO_CALL = 5,     /* routine, interrupt service or event; argument */
    FS_DO_TRANSMIT = 6, /* subaddress, words */
    FS_DO_STATUS = 7,   /* status bits */
    FS_DO_VECTOR = 8,   /* vector word */
    FS_DO_LOAD = 9,     /* message, words */
    FS_DO_SEND = 10     /* message */
};

enum {
    FS_GET_ARGUMENT = 0, FS_GET_RESULT = 1, FS_GET_NOW = 2, FS_GET_UNIFORM = 3, FS_GET_NORMAL = 4,
    FS_GET_SUCCEEDED = 5, FS_GET_STATUS = 6
};

typedef struct fs_model fs_model;
typedef void fs_handler(fs_model *m, void *state);

typedef struct fs_host {
    /* While the model is built. The state is zeroed, and aligned to 16 bytes. */
    void *(*state)(fs_model *, size_t size);
    void (*field)(fs_model *, int32_t access, const char *name, const char *unit, int32_t type, void *data,
                  size_t count);
    /* Gives the length of the value, or -1 and leaves `data` alone if the bench has no such key. */
    int64_t (*parameter)(fs_model *, int32_t required, const char *name, int32_t type, void *data, size_t count);
    /* Gives a handle, for the roles that have one. */
    int32_t (*declare)(fs_model *, int32_t role, const char *name, int64_t a, int64_t b, fs_handler *,
                       void *closure);
    /* In a handler. `fetch` gives the length of the value. */
    void (*act)(fs_model *, int32_t action, int32_t id, int32_t type, const void *data, size_t count);
    int64_t (*fetch)(fs_model *, int32_t what, int32_t type, void *data, size_t count);
} fs_host;

/* Valid only during the call that it is passed to, and on that thread. */
struct fs_model {
    const fs_host *host;
    void *closure; /* what the running handler was declared with */
};

/* The two symbols of a library. */
__attribute__((visibility("default"))) int32_t flatsat_abi(void);
__attribute__((visibility("default"))) void flatsat_build(fs_model *m, void *unused);

/* ---- Building ---- */

#define FS_US INT64_C(1000)
#define FS_MS INT64_C(1000000)
#define FS_S INT64_C(1000000000)

static inline void *fs_state(fs_model *m, size_t size) { return m->host->state(m, size); }

#ifndef __cplusplus
#define FLATSAT_MODEL(m)                                                   \
    static void fs_build_(fs_model *);                                     \
    int32_t flatsat_abi(void) { return FS_ABI; }                           \
    void flatsat_build(fs_model *model, void *unused) { (void)unused, fs_build_(model); } \
    static void fs_build_(fs_model *m)

/* The type, pointer and count of &member. */
#define FS_PLACE(p)                                                                                      \
    _Generic((p), bool *: FS_BOOL, int64_t *: FS_INT, double *: FS_FLOAT, bool(*)[]: FS_BOOL,            \
             int64_t(*)[]: FS_INT, double(*)[]: FS_FLOAT, char(*)[]: FS_TEXT, uint8_t(*)[]: FS_BYTES,    \
             uint16_t(*)[]: FS_WORDS),                                                                   \
    (p),                                                                                                 \
    _Generic((p), bool *: 0, int64_t *: 0, double *: 0, int64_t(*)[]: sizeof *(p) / (8),                 \
             double(*)[]: sizeof *(p) / (8), uint16_t(*)[]: sizeof *(p) / (2), default: sizeof *(p))

/* A field of the model's; one that others set, which a reset leaves alone; and other models' fields. */
#define fs_field(m, name, unit, p) (m)->host->field(m, FS_FIELD_OWN, name, unit, FS_PLACE(p))
#define fs_input(m, name, unit, p) (m)->host->field(m, FS_FIELD_INPUT, name, unit, FS_PLACE(p))
#define fs_reads(m, path, p) (m)->host->field(m, FS_FIELD_READS, path, "", FS_PLACE(p))
#define fs_writes(m, path, p) (m)->host->field(m, FS_FIELD_WRITES, path, "", FS_PLACE(p))

/* A key of the bench file. Without it, the first leaves the variable as it is, and the second refuses. */
#define fs_parameter(m, name, p) (m)->host->parameter(m, false, name, FS_PLACE(p))
#define fs_require(m, name, p) (m)->host->parameter(m, true, name, FS_PLACE(p))
#endif

/* A key such as period = "10ms", in nanoseconds. */
static inline int64_t fs_duration(fs_model *m, const char *name, int64_t otherwise) {
    m->host->parameter(m, false, name, FS_NANOSECONDS, &otherwise, 0);
    return otherwise;
}

static inline int32_t fs_declare(fs_model *m, int32_t role, const char *name, int64_t a, int64_t b, fs_handler *h) {
    return m->host->declare(m, role, name, a, b, h, NULL);
}

#define fs_routine(m, name, argument, result, h) fs_declare(m, FS_IS_ROUTINE, name, argument, result, h)
#define fs_interrupt(m, name, argument, h) fs_declare(m, FS_IS_INTERRUPT, name, argument, 0, h)
#define fs_cyclic(m, name, period, phase, h) fs_declare(m, FS_IS_CYCLIC, name, period, phase, h)
#define fs_on_event(m, event, h) fs_declare(m, FS_IS_SUBSCRIBER, event, 0, 0, h)
#define fs_on_write(m, field, h) fs_declare(m, FS_IS_WATCHER, field, 0, 0, h)
#define fs_on_start(m, h) fs_declare(m, FS_IS_START, "", 0, 0, h)
#define fs_on_reset(m, h) fs_declare(m, FS_IS_RESET, "", 0, 0, h)
#define fs_on_power_off(m, h) fs_declare(m, FS_IS_POWER_OFF, "", 0, 0, h)
#define fs_on_finish(m, h) fs_declare(m, FS_IS_FINISH, "", 0, 0, h)

/* These give a handle, to keep in the state. */
#define fs_timer(m, name, h) fs_declare(m, FS_IS_TIMER, name, 0, 0, h)
#define fs_calls(m, path, argument, result) fs_declare(m, FS_IS_CALLER, path, argument, result, NULL)
#define fs_raises(m, path, argument) fs_declare(m, FS_IS_RAISER, path, argument, 0, NULL)
#define fs_emits(m, event) fs_declare(m, FS_IS_EMITTER, event, 0, 0, NULL)

/* MIL-STD-1553B. A handler runs after each message, and may be NULL. */
#define fs_terminal(m, address) fs_declare(m, FS_IS_TERMINAL, "", address, 0, NULL)
#define fs_receives(m, subaddress, h) fs_declare(m, FS_IS_RECEIVER, "", subaddress, 0, h)
#define fs_transmits(m, subaddress, h) fs_declare(m, FS_IS_TRANSMITTER, "", subaddress, 0, h)
#define fs_queues(m, subaddress, depth, h) fs_declare(m, FS_IS_TRANSMITTER, "", subaddress, depth, h)
#define fs_on_mode_code(m, code, h) fs_declare(m, FS_IS_MODE_CODE, "", code, 0, h)
#define fs_controller(m, frame) fs_declare(m, FS_IS_CONTROLLER, "", frame, 0, NULL)
#define fs_message(m, command, periodic, h) fs_declare(m, FS_IS_MESSAGE, "", command, periodic, h)
#define FS_TO(terminal, subaddress, words) ((terminal) << 11 | (subaddress) << 5 | ((words) & 31))
#define FS_FROM(terminal, subaddress, words) (FS_TO(terminal, subaddress, words) | 1 << 10)

/* ---- In a handler ---- */

/* fs_argument_int(m), fs_reply_int(m, x), fs_call_int(m, handle, x), fs_result_int(m), and likewise
 * for bool and float. */
#define FS_SCALAR_(name, c_type, type)                                                                    \
    static inline c_type fs_fetch_##name(fs_model *m, int32_t what) {                                     \
        c_type value = 0;                                                                                 \
        m->host->fetch(m, what, type, &value, 0);                                                         \
        return value;                                                                                     \
    }                                                                                                     \
    static inline c_type fs_argument_##name(fs_model *m) { return fs_fetch_##name(m, FS_GET_ARGUMENT); }  \
    static inline c_type fs_result_##name(fs_model *m) { return fs_fetch_##name(m, FS_GET_RESULT); }      \
    static inline void fs_reply_##name(fs_model *m, c_type x) { m->host->act(m, FS_DO_REPLY, 0, type, &x, 0); } \
    static inline void fs_call_##name(fs_model *m, int32_t handle, c_type x) {                            \
        m->host->act(m, FS_DO_CALL, handle, type, &x, 0);                                                 \
    }
FS_SCALAR_(bool, bool, FS_BOOL)
FS_SCALAR_(int, int64_t, FS_INT)
FS_SCALAR_(float, double, FS_FLOAT)

/* The same for text, bytes and words, with a pointer and a count. The first two give the length. */
#define FS_LIST_(name, c_type, type)                                                                      \
    static inline size_t fs_argument_##name(fs_model *m, c_type *into, size_t room) {                     \
        return (size_t)m->host->fetch(m, FS_GET_ARGUMENT, type, into, room);                              \
    }                                                                                                     \
    static inline size_t fs_result_##name(fs_model *m, c_type *into, size_t room) {                       \
        return (size_t)m->host->fetch(m, FS_GET_RESULT, type, into, room);                                \
    }                                                                                                     \
    static inline void fs_reply_##name(fs_model *m, const c_type *data, size_t count) {                   \
        m->host->act(m, FS_DO_REPLY, 0, type, data, count);                                               \
    }                                                                                                     \
    static inline void fs_call_##name(fs_model *m, int32_t handle, const c_type *data, size_t count) {    \
        m->host->act(m, FS_DO_CALL, handle, type, data, count);                                           \
    }
FS_LIST_(text, char, FS_TEXT)
FS_LIST_(bytes, uint8_t, FS_BYTES)
FS_LIST_(words, uint16_t, FS_WORDS)

static inline void fs_do(fs_model *m, int32_t action, int32_t id) { m->host->act(m, action, id, FS_NOTHING, NULL, 0); }

/* Calls a routine, raises an interrupt service or emits an event, without an argument. */
static inline void fs_call(fs_model *m, int32_t handle) { fs_do(m, FS_DO_CALL, handle); }

static inline int64_t fs_now(fs_model *m) { return fs_fetch_int(m, FS_GET_NOW); }
static inline double fs_uniform(fs_model *m) { return fs_fetch_float(m, FS_GET_UNIFORM); }
static inline double fs_normal(fs_model *m) { return fs_fetch_float(m, FS_GET_NORMAL); }
static inline void fs_arm(fs_model *m, int32_t timer, int64_t delay) { m->host->act(m, FS_DO_ARM, timer, FS_INT, &delay, 0); }
static inline void fs_disarm(fs_model *m, int32_t timer) { fs_do(m, FS_DO_DISARM, timer); }

enum fs_level { FS_DEBUG, FS_INFORMATION, FS_EVENT, FS_WARNING, FS_ERROR };

static inline void fs_log(fs_model *m, enum fs_level level, const char *text) {
    m->host->act(m, FS_DO_LOG, (int32_t)level, FS_TEXT, text, strlen(text));
}

/* Refuses the bench, or aborts the run, once the model has returned. */
static inline void fs_fail(fs_model *m, const char *cause) {
    m->host->act(m, FS_DO_FAIL, 0, FS_TEXT, cause, strlen(cause));
}

/* A terminal: fills a transmit subaddress, sets the status word's conditions, and sets the vector word. */
static inline void fs_transmit(fs_model *m, int32_t subaddress, const uint16_t *words, size_t count) {
    m->host->act(m, FS_DO_TRANSMIT, subaddress, FS_WORDS, words, count);
}
static inline void fs_set_status(fs_model *m, int32_t bits) { fs_do(m, FS_DO_STATUS, bits); }
static inline void fs_set_vector(fs_model *m, int32_t word) { fs_do(m, FS_DO_VECTOR, word); }

/* A controller: sets a message's data, queues one that is not periodic, and in a message's handler asks
 * how it went. The status word is -1 if none came. */
static inline void fs_load(fs_model *m, int32_t message, const uint16_t *words, size_t count) {
    m->host->act(m, FS_DO_LOAD, message, FS_WORDS, words, count);
}
static inline void fs_send(fs_model *m, int32_t message) { fs_do(m, FS_DO_SEND, message); }
static inline bool fs_succeeded(fs_model *m) { return fs_fetch_bool(m, FS_GET_SUCCEEDED); }
static inline int64_t fs_status(fs_model *m) { return fs_fetch_int(m, FS_GET_STATUS); }

#ifdef __cplusplus
}
#endif
#endif
