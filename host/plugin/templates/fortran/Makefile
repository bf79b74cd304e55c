FFLAGS ?= -O2 -g -Wall -Wno-unused-dummy-argument

thermal.so: flatsat.f90 thermal.f90
	gfortran -std=f2018 -ffp-contract=off $(FFLAGS) -shared -fPIC -o $@ $^
