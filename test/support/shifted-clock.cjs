// Preloaded into a daemon: moves its wall clock by the milliseconds in the file CLOCK_SHIFT_FILE, and leaves its timers alone.
const { readFileSync } = require("node:fs");

const realNow = Date.now;
Date.now = () => realNow() + Number(readFileSync(process.env.CLOCK_SHIFT_FILE, "utf8"));
