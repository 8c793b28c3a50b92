#!/usr/bin/env node
// A toy in the place of a real training run: gradient descent with momentum down Rosenbrock's valley.
import { appendFileSync, existsSync } from "node:fs";
import { parseArgs } from "node:util";

const STEPS = 2000;

const { values } = parseArgs({ options: { rate: { type: "string" }, momentum: { type: "string", default: "0" } } });
const [rate, momentum] = [Number(values.rate), Number(values.momentum)];
if (!(rate > 0 && momentum >= 0)) {
  console.error("Usage: ./train.mjs --rate R [--momentum M]");
  process.exit(2);
}

let [x, y, speedX, speedY] = [-1.2, 1, 0, 0];
const loss = () => (1 - x) ** 2 + 100 * (y - x * x) ** 2;
for (let step = 1; step <= STEPS && Number.isFinite(loss()); step += 1) {
  speedX = momentum * speedX - rate * (-2 * (1 - x) - 400 * x * (y - x * x));
  speedY = momentum * speedY - rate * 200 * (y - x * x);
  [x, y] = [x + speedX, y + speedY];
  if (step % 500 === 0) console.log(`step ${step}: loss ${loss().toPrecision(3)}`);
}

const result = Number.isFinite(loss()) ? loss().toPrecision(3) : "diverged";
if (!existsSync("results.csv")) appendFileSync("results.csv", "rate,momentum,loss\n");
appendFileSync("results.csv", `${rate},${momentum},${result}\n`);
console.log(`final loss: ${result}`);
