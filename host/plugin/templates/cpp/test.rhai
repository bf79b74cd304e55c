expect(!get("gyro.ready"));
wait_until("gyro.ready", "1s");
expect_near(now(), 0.5, 1e-6, "it takes this long to warm up");

set("gyro.rate.2", 0.25);
wait("1s");
expect_near(get("obc.rates.z"), 2500, 10);

call("gyro.reset");
expect(!get("gyro.ready"), "it warms up again");
expect_eq(get("gyro.rate.2"), 0.25, "a reset does not stop the spacecraft");
