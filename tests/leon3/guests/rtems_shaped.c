/* Three tasks that take turns, under the symbol and member names of RTEMS 4.10 (SHAPE 4) or of 5 and 6
   (SHAPE 5). Build with register windows and -g. CHECKER fills the stacks. WORK runs DEED in the end. */

#include "board.h"

#define UPPER_REGISTERS l2, l3, l4, l5, l6, l7, i0, i1, i2, i3, i4, i5, i6_fp, i7

#if SHAPE == 4
enum { FIRST_SLOT = 1, PATTERN_WORD = 2, SUSPENDED = 0x2, SEMAPHORE = 0x200 };
#define WINDOW l0
#define SAVED_SP "88"
#define EXECUTING _Thread_Executing
typedef struct { double g0_g1; uint32_t g2, g3, g4, g5, g6, g7, l0, l1, UPPER_REGISTERS, o0, o1, o2, o3, o4, o5, o6_sp, o7, psr; } Context;
#else
enum { FIRST_SLOT = 0, PATTERN_WORD = 0, SUSPENDED = 0x8000, SEMAPHORE = 0x2 };
#define WINDOW l0_and_l1
#define SAVED_SP "64"
#define EXECUTING _Per_CPU_Information[0].per_cpu.executing
typedef struct { uint32_t g5, g7; double l0_and_l1; uint32_t UPPER_REGISTERS, o6_sp, o7, psr; } Context;
typedef struct { void *owner; struct { struct { struct { uint64_t priority; } Node; } Priority; } Wait; } Scheduler_Node;
#endif

typedef struct {
	struct { void *links[2]; uint32_t id; union { const char *name_p; uint32_t name_u32; } name; } Object;
#if SHAPE == 4
	uint32_t current_state, current_priority;
#else
	struct { struct { void *heads; const char *name; } Queue; } Join_queue;
	uint32_t current_state;
	struct { Scheduler_Node *nodes; } Scheduler;
#endif
	struct { struct { uint32_t size, *area; } Initial_stack; } Start;
	Context Registers;
} Thread_Control;

typedef struct {
#if SHAPE == 4
	uint16_t class, maximum;
#else
	uint32_t maximum_id;
#endif
	Thread_Control **local_table;
} Objects_Information;

#if SHAPE == 4
Thread_Control *volatile _Thread_Executing;
#else
typedef struct { void *interrupt_stack_low, *interrupt_stack_high; Thread_Control *volatile executing; } Per_CPU_Control;
struct { Per_CPU_Control per_cpu; } _Per_CPU_Information[1];
Scheduler_Node nodes[3];
#endif

enum { IDLE, WAIT, WORK, SLOTS = 4 };
Thread_Control threads[3], *slots[2][FIRST_SLOT + SLOTS];
Objects_Information information[2], *classes[2][2];
Objects_Information **_Objects_Information_table[5];
/* The first KiB of each is no part of the stack, so that an overflow harms nothing. */
uint32_t stacks[3][1024] __attribute__((aligned(8)));
volatile int rounds;

/* There are no window traps: a switch stores all of a task's windows, and loads all of the next one's. */
void swap(void *from, void *to), resume(void *unused, void *to);
/* Makes a frame of this many bytes, and stores to its end. */
void dig(int bytes);
__asm__(".macro store base\n.irp n, 0, 2, 4, 6\nstd %l\\n, [\\base + 4 * \\n]; std %i\\n, [\\base + 32 + 4 * \\n]\n.endr\n.endm\n"
	".macro load base\n.irp n, 0, 2, 4, 6\nldd [\\base + 4 * \\n], %l\\n; ldd [\\base + 32 + 4 * \\n], %i\\n\n.endr\n.endm\n"
	"swap: store %o0; std %sp, [%o0 + " SAVED_SP "]; mov %o1, %g1\n"
	"1: tst %fp; be,a resume; mov %g1, %o1; restore; store %sp; ba,a 1b\n"
	"resume: load %o1; ldd [%o1 + " SAVED_SP "], %sp; clr %g1\n"
	"2: tst %fp; be 3f; nop; restore; load %sp; ba 2b; inc %g1\n"
	"3: deccc %g1; bpos,a 3b; save; retl; nop\n"
	"dig: neg %o0; save %sp, %o0, %sp; st %sp, [%sp]; ret; restore");

__attribute__((noipa)) void give_way(int to, uint32_t state)
{
	Thread_Control *self = EXECUTING;
	self->current_state = state;
	threads[to].current_state = 0;
	EXECUTING = &threads[to];
	swap(&self->Registers.WINDOW, &threads[to].Registers.WINDOW);
}

__attribute__((noipa)) void obtain(int round)
{
	give_way(WORK, round < 2 ? SEMAPHORE : SEMAPHORE | SUSPENDED);
	CHECK(rounds == round + 1);
}

/* Each task has 96 bytes to start with, and as many for its first function. */
void idle(void)
{
	dig(208);
	for (;;) give_way(WAIT, 0);
}

void waiter(void)
{
	dig(608);
	for (int round = 0;; round++) obtain(round);
}

void worker(void)
{
	dig(1008);
	while (rounds++ < 2) give_way(WAIT, 0);
	DEED;
	for (;;) __asm__ volatile("" : : : "memory");
}

static void create(int n, uint32_t id, const char *name, uint32_t priority, uint32_t size, void entry(void))
{
	static const uint32_t pattern[] = { 0xFEEDF00D, 0x0BAD0D06, 0xDEADF00D, 0x600D0D06 };
	Thread_Control *thread = &threads[n];
	uint32_t api = id >> 24 & 7, *area = stacks[n] + 256;
	for (uint32_t word = 0; CHECKER && word < size / 4; word++)
		area[word] = word - PATTERN_WORD < 4 ? pattern[word - PATTERN_WORD] : 0xA5A5A5A5;
	thread->Object.id = id;
	for (int i = 0; i < 4; i++) thread->Object.name.name_u32 = thread->Object.name.name_u32 << 8 | name[i];
	thread->Start.Initial_stack.area = area;
	thread->Start.Initial_stack.size = size;
	thread->Registers.o6_sp = (uint32_t)area + size - 96;
	thread->Registers.o7 = (uint32_t)entry - 8;
#if SHAPE == 4
	thread->current_priority = priority;
	information[api - 1].maximum = id & 0xFFFF;
#else
	thread->Join_queue.Queue.name = n == WORK ? "a longer name" : "";
	thread->Scheduler.nodes = &nodes[n];
	nodes[n].Wait.Priority.Node.priority = priority << 1;
	information[api - 1].maximum_id = id;
#endif
	slots[api - 1][FIRST_SLOT + (id & 0xFFFF) - 1] = thread;
	information[api - 1].local_table = slots[api - 1];
	classes[api - 1][1] = &information[api - 1];
	_Objects_Information_table[api] = classes[api - 1];
}

int main(void)
{
	create(IDLE, 0x09010001, "IDLE", 255, 1024, idle);
	create(WAIT, 0x0A010001, "WAIT", 10, 1536, waiter);
	create(WORK, 0x0A010003, "WORK", 20, 2048, worker);
	EXECUTING = &threads[IDLE];
	resume(0, &threads[IDLE].Registers.WINDOW);
	return 1;
}
