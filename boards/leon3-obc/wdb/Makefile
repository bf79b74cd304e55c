# make   obsw-wdb.elf: the flight software with a network and a WDB agent

# In a copy of the demo, this is beside the bench file.
OUT ?= ../..

.DEFAULT_GOAL = $(OUT)/obsw-wdb.elf
include ../Makefile

AGENT = main.c smc91c111.c net.c wdb.c procedures.c target.c
SHARED = ../bare/start.S $(addprefix ../,$(APPLICATION))

$(OUT)/obsw-wdb.elf: $(SHARED) $(AGENT) $(wildcard *.h ../*.h) ../bare/link.ld
	$(BARE_CC) $(FLAGS) $(subst bare/,../bare/,$(BARE_FLAGS)) $(EXTRA_FLAGS) $(filter %.S %.c,$^) -o $@
