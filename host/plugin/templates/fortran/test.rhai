wait_until("panel.heating", "30m");
expect_near(get("panel.temperature"), 278.0, 0.1);
wait_until(|| !get("panel.heating"), "10m");
expect_near(get("panel.temperature"), 283.0, 0.1);

// 100 W in and 18 W out warm 900 J/K by about 0.9 K in ten steps.
set("panel.load", 100.0);
wait("10.5s");
expect_near(get("panel.temperature"), 283.9, 0.1);
