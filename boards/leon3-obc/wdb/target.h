/* The application as the agent sees it: stopped where the network's interrupt found it. */
#ifndef TARGET_H
#define TARGET_H

#include <stdbool.h>
#include <stdint.h>

struct registers {
    uint32_t globals[8], outs[8], locals_and_ins[16];
    uint32_t y, psr, wim, tbr, pc, npc;
};

/* The stack frame of the interrupt that stopped the application. */
extern struct interrupt_frame *interrupted;
extern volatile uint32_t is_suspended;

/* Puts the registers of all callers on the stack, from where they are loaded again on return. */
void target_spill_windows(void);
void target_get_registers(struct registers *registers);
/* Returns false, and changes nothing, if the interrupt could not return with these. */
bool target_set_registers(const struct registers *registers);

#endif
