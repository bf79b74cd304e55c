/* Portable, so that gcov can count it too. The tests find lines by their comments. */

#ifndef ROUNDS
#define ROUNDS 300
#endif

volatile int sink;

#ifdef __sparc__
int on_trap(int type)
{
	return type;
}
#endif

int dropped(int value)
{
	return value * sink; /* dropped */
}

static inline __attribute__((always_inline)) void inlined(int value)
{
	sink = value; /* inlined */
}

__attribute__((noinline)) void uncalled(void)
{
	if (sink) /* uncalled */
		sink = 9;
}

__attribute__((noinline)) int collatz(int value)
{
	int steps = 0;
	while (value != 1) {
		if (value & 1)
			value = 3 * value + 1;
		else
			value >>= 1;
		steps++;
	}
	return steps;
}

int (*volatile indirect)(int) = collatz;

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		if ((round & 3) == 0) /* quarter */
			inlined(round);
		inlined(indirect((round & 15) + 1));
		if (sink < 0)
			uncalled();
	}
#ifdef __sparc__
	__asm__ volatile("cmp %%g0, 0; bne,a 1f" : : : "cc"); /* not taken */
	__asm__ volatile("nop; 1:"); /* annulled */
	__asm__ volatile("cmp %%g0, 0; be,a 1f" : : : "cc"); /* taken */
	__asm__ volatile("nop; 1:"); /* delayed */
	__asm__ volatile("ta 5"); /* trap */
#endif
	return 0;
}
