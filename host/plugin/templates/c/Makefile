CFLAGS ?= -O2 -g -Wall -Wextra

wheel.so: wheel.c flatsat.h
	$(CC) -std=c11 -ffp-contract=off $(CFLAGS) -shared -fPIC -o $@ $< -lm
