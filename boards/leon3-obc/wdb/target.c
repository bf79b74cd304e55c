#include "target.h"

#include "bytes.h"

enum { SP = 6, CONDITION_CODES = 0x00F00000, TRAPS_ON = 0x20, WINDOW = 7 };

/* As ../bare/start.S fills its window and its frame. Its ins are the application's outs. */
struct interrupt_frame {
    uint32_t psr, pc, npc, wim, l4, g1, y, l7;
    uint32_t outs[8];
    uint32_t for_callee[8];
    uint32_t g2_to_g7[6];
};

struct interrupt_frame *interrupted;
volatile uint32_t is_suspended;

__attribute__((noinline)) void target_spill_windows(void)
{
    __asm__ volatile(".rept 7\n save %%sp, -96, %%sp\n .endr\n .rept 7\n restore\n .endr" : : : "memory");
}

void target_get_registers(struct registers *registers)
{
    target_spill_windows();
    registers->globals[0] = 0;
    registers->globals[1] = interrupted->g1;
    copy(&registers->globals[2], interrupted->g2_to_g7, sizeof interrupted->g2_to_g7);
    copy(registers->outs, interrupted->outs, sizeof registers->outs);
    copy(registers->locals_and_ins, (void *)interrupted->outs[SP], sizeof registers->locals_and_ins);
    registers->y = interrupted->y;
    /* The trap moved to the next window, and turned traps off. */
    registers->psr = (interrupted->psr & ~WINDOW) | ((interrupted->psr + 1) & WINDOW) | TRAPS_ON;
    registers->wim = interrupted->wim;
    __asm__("rd %%tbr, %0" : "=r"(registers->tbr));
    registers->pc = interrupted->pc;
    registers->npc = interrupted->npc;
}

bool target_set_registers(const struct registers *registers)
{
    target_spill_windows();
    /* The agent's own frames lie just below the stack pointer. */
    if (registers->outs[SP] != interrupted->outs[SP] || (registers->pc | registers->npc) % 4)
        return false;
    interrupted->g1 = registers->globals[1];
    copy(interrupted->g2_to_g7, &registers->globals[2], sizeof interrupted->g2_to_g7);
    copy(interrupted->outs, registers->outs, sizeof registers->outs);
    copy((void *)interrupted->outs[SP], registers->locals_and_ins, sizeof registers->locals_and_ins);
    interrupted->y = registers->y;
    interrupted->psr = (interrupted->psr & ~CONDITION_CODES) | (registers->psr & CONDITION_CODES);
    interrupted->pc = registers->pc;
    interrupted->npc = registers->npc;
    return true;
}
