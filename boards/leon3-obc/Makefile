# make         obsw.elf, with Debian's gcc-sparc64-linux-gnu
# make rtems   obsw-rtems.elf, with the leon3 BSP of the RTEMS installed in RTEMS_PREFIX

# In a copy of the demo, this is beside the bench file.
OUT ?= ..

APPLICATION = ace.c camera.c console.c crc32.c
HEADERS = ace.h board.h camera.h console.h crc32.h
FLAGS = -std=gnu11 -O2 -g -Wall -Wextra

# That compiler's 32-bit libgcc is UltraSPARC code, so nothing may need it.
BARE_CC ?= sparc64-linux-gnu-gcc
BARE_FLAGS = -m32 -mcpu=leon3 -msoft-float -ffreestanding -fno-pie -fno-stack-protector \
	-ffile-prefix-map="$$PWD"=. -Wa,--debug-prefix-map,"$$PWD"=. \
	-ffile-prefix-map=$(shell $(BARE_CC) -print-file-name=include)=gcc \
	-nostdlib -static -no-pie -Wl,--build-id=none,-z,max-page-size=256 -T bare/link.ld

$(OUT)/obsw.elf: bare/start.S bare/main.c $(APPLICATION) $(HEADERS) bare/link.ld
	$(BARE_CC) $(FLAGS) $(BARE_FLAGS) $(EXTRA_FLAGS) $(filter %.S %.c,$^) -o $@

RTEMS_PREFIX ?= /opt/rtems/5
RTEMS_TARGET ?= sparc-rtems5
RTEMS_CC ?= $(RTEMS_PREFIX)/bin/$(RTEMS_TARGET)-gcc -mcpu=leon3 -qrtems \
	-B$(RTEMS_PREFIX)/$(RTEMS_TARGET)/leon3/lib $(if $(filter %5,$(RTEMS_TARGET)),-specs bsp_specs)
RTEMS_LINK ?= $(RTEMS_CC) -Wl,--gc-sections

rtems: $(OUT)/obsw-rtems.elf

$(OUT)/obsw-rtems.elf: $(patsubst %.c,$(OUT)/rtems-objects/%.o,rtems/init.c $(APPLICATION))
	$(RTEMS_LINK) $^ -o $@

$(OUT)/rtems-objects/%.o: %.c $(HEADERS)
	mkdir -p $(@D)
	$(RTEMS_CC) $(FLAGS) -c $< -o $@

.PHONY: rtems
