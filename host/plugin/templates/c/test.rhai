// 0.05 N m on 0.01 kg m2 adds 5 rad/s every second.
wait("2s");
expect_near(get("wheel.speed"), 10.0, 0.1);
expect_near(get("obc.speed.tenths"), 95, 2, "the controller's last reading is 95 ms old");

set("wheel.power", false);
wait("1s");
expect_eq(get("obc.speed.failures"), 10, "an unpowered wheel does not answer");

set("wheel.power", true);
wait_until("wheel.speed > 20", "5s");
