// 12 A for 25 minutes take half of 10 A h.
wait("25m");
expect_near(get("battery.charge"), 0.5, 0.001);
expect_near(get("battery.voltage"), 28.2, 0.01);
expect_near(call("battery.endurance", 2.5), 2.0, 0.01);

wait_until("battery.charge < 0.2", "20m");
expect_eq(get("battery.condition"), "low");
