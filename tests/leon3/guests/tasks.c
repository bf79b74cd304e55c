/* Two tasks in the layout of VxWorks 5.5. The second one runs DEED. */

#include "board.h"

struct block {
	uint32_t before[8];
	void *next;
	uint32_t gap[4];
	const char *name;
	uint32_t options, status, priority, unused[13];
	char *base, *limit;
};

static char stacks[2][2048] __attribute__((aligned(8)));
static struct block blocks[2] = {
	{ .next = &blocks[1].next, .name = "tFirst", .status = 2, .priority = 50, .limit = stacks[0], .base = stacks[0] + 2048 },
	{ .name = "tSecond", .priority = 60, .limit = stacks[1], .base = stacks[1] + 2048 },
};
void *activeQHead = &blocks[0].next;
struct block *volatile taskIdCurrent;

/* With register windows, which these few calls do not exhaust: each frame is 520 bytes, and stores to its end. */
void descend(char *top, int frames);
__asm__("descend: save %sp, -96, %sp; mov %i0, %sp; mov %i1, %g1; mov %g1, %g2\n"
	"1: save %sp, -520, %sp; subcc %g1, 1, %g1; bne 1b; st %g0, [%sp]\n"
	"2: subcc %g2, 1, %g2; bne 2b; restore\n"
	"ret; restore");

int main(void)
{
	taskIdCurrent = &blocks[0];
	taskIdCurrent = &blocks[1];
	DEED;
	for (;;) {}
}
