// A three-axis rate gyro on the 1553 bus, with noise and a bias that wanders. It says that it is busy
// until it has warmed up. Subaddress 1 gives the three rates in 0.1 mrad/s.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "flatsat.hpp"

using flatsat::handler;

class Gyro {
public:
    void build(flatsat::Builder &b) {
        int64_t address = 0;
        b.require("address", address);
        b.parameter("rate", rate);
        b.parameter("noise", noise);
        b.parameter("bias_walk", bias_walk);
        if (noise < 0 || bias_walk < 0) throw std::invalid_argument("noise and bias_walk cannot be negative");
        period = fs_duration(b, "period", 10 * FS_MS);
        warm_up = fs_duration(b, "warm_up", 500 * FS_MS);

        b.input("rate", "rad/s", rate);
        b.field("bias", "rad/s", bias);
        b.field("measured", "rad/s", measured);
        b.field("ready", "", ready);
        fs_on_start(b, handler<&Gyro::start>);
        warm = fs_timer(b, "warm", handler<&Gyro::become_ready>);
        fs_cyclic(b, "sample", period, 0, handler<&Gyro::sample>);
        fs_terminal(b, address);
        fs_transmits(b, 1, nullptr);
    }

private:
    void start(fs_model *m) {
        fs_set_status(m, busy_bit);
        fs_arm(m, warm, warm_up);
    }

    void become_ready(fs_model *m) {
        ready = true;
        fs_set_status(m, 0);
        fs_log(m, FS_INFORMATION, "warmed up");
    }

    void sample(fs_model *m) {
        uint16_t words[3];
        for (int axis = 0; axis < 3; axis++) {
            bias[axis] += bias_walk * std::sqrt(period * 1e-9) * fs_normal(m);
            measured[axis] = rate[axis] + bias[axis] + noise * fs_normal(m);
            words[axis] = std::lround(std::clamp(measured[axis] * 1e4, -32768.0, 32767.0));
        }
        fs_transmit(m, 1, words, 3);
    }

    static constexpr int32_t busy_bit = 1 << 3;
    double noise = 1e-4, bias_walk = 1e-6;
    double rate[3], bias[3], measured[3];
    int64_t period, warm_up;
    int32_t warm;
    bool ready;
};

FLATSAT_MODEL(Gyro)
