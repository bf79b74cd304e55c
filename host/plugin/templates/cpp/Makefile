CXXFLAGS ?= -O2 -g -Wall -Wextra

gyro.so: gyro.cpp flatsat.hpp flatsat.h
	$(CXX) -std=c++17 -ffp-contract=off $(CXXFLAGS) -shared -fPIC -o $@ $<
