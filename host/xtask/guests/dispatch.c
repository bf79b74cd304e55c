/* Indirect jumps: an interpreter of on-board procedures, and telecommands dispatched through tables. */
#include "guest.h"

enum { PUSH, GET, SET, ADD, SUB, MUL, AND, XOR, SHR, LESS, DUP, JUMP, IF_ZERO, READ, WRITE, CALL, RETURN, END };
enum { INDEX, VALUE, MEAN, ALARMS, STEPS };

static u32 pool[256];

/* Smooths each parameter of the pool, counts those past a limit, and counts the bits set in them. */
static const u8 procedure[] = {
    /*   0 */ PUSH, 0, SET, INDEX,
    /*   4 */ GET, INDEX, READ, PUSH, 255, AND, SET, VALUE,
    /*  12 */ GET, MEAN, PUSH, 7, MUL, GET, VALUE, ADD, PUSH, 3, SHR, SET, MEAN,
    /*  25 */ PUSH, 220, GET, VALUE, LESS, IF_ZERO, 41,
    /*  32 */ GET, ALARMS, PUSH, 1, ADD, SET, ALARMS, CALL, 71,
    /*  41 */ GET, INDEX, READ, GET, MEAN, XOR, GET, INDEX, WRITE,
    /*  50 */ GET, INDEX, PUSH, 1, ADD, DUP, SET, INDEX, PUSH, 255, SUB, IF_ZERO, 65, JUMP, 4,
    /*  65 */ GET, ALARMS, GET, STEPS, XOR, END,
    /*  71 */ GET, VALUE, IF_ZERO, 94,
    /*  75 */ GET, VALUE, DUP, PUSH, 1, SUB, AND, SET, VALUE,
    /*  84 */ GET, STEPS, PUSH, 1, ADD, SET, STEPS, JUMP, 71,
    /*  93 */ END, RETURN,
};

SEPARATE u32 interpret(const u8 *code) {
    static u32 variables[8];
    u32 stack[16], *top = stack;
    const u8 *next = code;
    for (;;) switch (*next++) {
        case PUSH: *++top = *next++; break;
        case GET: *++top = variables[*next++]; break;
        case SET: variables[*next++] = *top--; break;
        case ADD: top--; top[0] += top[1]; break;
        case SUB: top--; top[0] -= top[1]; break;
        case MUL: top--; top[0] *= top[1]; break;
        case AND: top--; top[0] &= top[1]; break;
        case XOR: top--; top[0] ^= top[1]; break;
        case SHR: top--; top[0] >>= top[1] & 31; break;
        case LESS: top--; top[0] = top[0] < top[1]; break;
        case DUP: top++; top[0] = top[-1]; break;
        case JUMP: next = code + *next; break;
        case IF_ZERO: next = *top-- ? next + 1 : code + *next; break;
        case READ: *top = pool[*top & 255]; break;
        case WRITE: pool[top[0] & 255] = top[-1]; top -= 2; break;
        case CALL: *++top = next + 1 - code; next = code + *next; break;
        case RETURN: next = code + *top--; break;
        default: return *top;
    }
}

struct unit {
    u32 (*sample)(struct unit *);
    void (*command)(struct unit *, u32);
    u32 state;
};

SEPARATE u32 sample_gyro(struct unit *unit) { return unit->state += 3; }
SEPARATE u32 sample_wheel(struct unit *unit) { return unit->state -= unit->state >> 4; }
SEPARATE u32 sample_heater(struct unit *unit) { return unit->state & 1 ? 280 : 250; }
SEPARATE void command_set(struct unit *unit, u32 value) { unit->state = value; }
SEPARATE void command_toggle(struct unit *unit, u32 value) { unit->state ^= value & 1; }

static struct unit units[] = {
    {sample_gyro, command_set},  {sample_wheel, command_set}, {sample_heater, command_toggle},
    {sample_wheel, command_set}, {sample_gyro, command_set},  {sample_heater, command_toggle},
    {sample_wheel, command_set}, {sample_gyro, command_toggle},
};

SEPARATE u32 ping(u32 data) { return 17; }
SEPARATE u32 get_parameter(u32 data) { return pool[data & 255]; }
SEPARATE u32 set_parameter(u32 data) { return pool[data & 255] = data >> 8; }
SEPARATE u32 clear_parameter(u32 data) { return pool[data & 255] &= ~(1u << (data >> 27)); }
SEPARATE u32 sample_unit(u32 data) { return 1 + units[data & 7].sample(&units[data & 7]); }
SEPARATE u32 command_unit(u32 data) {
    units[data & 7].command(&units[data & 7], data >> 3);
    return 0;
}
SEPARATE u32 housekeeping(u32 data) {
    u32 sum = 0;
    for (struct unit *unit = units; unit < units + COUNT(units); unit++) sum = mix(sum, unit->sample(unit));
    return sum;
}
SEPARATE u32 dump(u32 data) {
    u32 sum = 0;
    for (u32 i = 0; i < 8; i++) sum ^= pool[(data + i) & 255];
    return sum;
}

static u32 (*services[])(u32) = {
    sample_unit, get_parameter, housekeeping, set_parameter, command_unit, ping, dump, clear_parameter,
};

int main(void) {
    u32 procedures = 0, telecommands = 0;
    for (u32 i = 0; i < COUNT(pool); i++) pool[i] = random32();
    for (u32 frame = 0; frame < 7000; frame++) {
        procedures = mix(procedures, interpret(procedure));
        for (u32 i = 0; i < 1000; i++) {
            u32 service = (random_skewed(3) + (i >> 9)) & 7;
            telecommands = mix(telecommands, services[service](random32()));
        }
    }
    report("procedures", procedures);
    report("telecommands", telecommands);
    return 0;
}
