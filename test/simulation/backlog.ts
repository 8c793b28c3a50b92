import { standings, taskLoop } from "../../src/core/tasks/backlog.ts";
import { MINUTE, SECOND, taskFile } from "../support/core.ts";

/** Days without a daemon would otherwise pile up thousands. */
const MOST_OPEN = 6;

/** What people do to the tasks and the repository, each with its weight. */
export const TASK_HAPPENINGS = [
  [10, addTasks],
  [8, attend],
  [3, (sim) => meddle(sim, anyTask(sim))],
  [4, (sim) => commitByHand(sim, sim.random.chance(0.25))],
  [1, checkOut],
];

const allOf = (sim) => [...standings(sim.view(sim.disk.state), sim.disk.backlog).values()];
const anyTask = (sim) => sim.random.pick(allOf(sim).filter(({ status }) => status !== "done"));

export function isBacklogDone(sim) {
  const { state, backlog, taskCount } = sim.disk;
  return (
    state.backlog.tasks.length === 0 &&
    [...backlog.ended.values()].filter(({ end }) => end === "done").length === taskCount
  );
}

function write({ disk, daemon }, file) {
  disk.backlog.files.set(taskLoop(file.id), file);
  daemon?.engine.reconcileSoon();
}

/** One may come after a task that is yet to be written, which may come after it. */
function addTasks(sim) {
  const { random, disk } = sim;
  if (disk.taskCount - disk.backlog.ended.size >= MOST_OPEN) return;
  for (let count = random.between(1, 4); count > 0; count -= 1) {
    const number = disk.taskCount++;
    const after = random.chance(0.3) ? [`T${number + random.pick([-2, -1, -1, 1])}`] : [];
    write(sim, taskFile(`t${number}`, { after, priority: random.pick(["high", "medium", "medium", "low"]) }));
  }
}

function control(sim, { id, loop, file, task }, verb) {
  const [text, ended] = [`Feedback ${sim.serial++}.`, task?.end ? task : undefined];
  const event = { type: "task.control", id, verb, file, ended, text, commit: task?.commit };
  sim.daemon?.request(event, () => sim.tell("controlled", { loop, verb, text }));
}

/** Sees to what needs the user, and to nothing else, so that a task which has stalled stays so. */
export function attend(sim) {
  for (const standing of allOf(sim)) {
    const { status, note, file, fileProblem } = standing;
    if (status === "dropped" && sim.isCalm) control(sim, standing, "retry");
    if (status !== "needs_you") continue;
    if (fileProblem) file && write(sim, { ...file, after: [] });
    else control(sim, standing, note.includes("approval") ? "approve" : sim.random.pick(["send", "retry"]));
  }
}

function meddle(sim, standing) {
  if (!standing?.file) return;
  const { file, loop } = standing;
  const verb = sim.random.pick(["send", "send", "edit", "edit", "drop", "retry", "remove"]);
  if (verb === "edit") return write(sim, { ...file, digest: String(sim.serial++) });
  if (verb !== "remove") return control(sim, standing, verb);
  sim.disk.backlog.files.delete(loop);
  sim.daemon?.engine.reconcileSoon();
  sim.time.after(sim.random.between(SECOND, 30 * MINUTE), () => {
    write(sim, file);
  });
}

function commitByHand(sim, breaks) {
  sim.tell("committed", sim.repository.commitByHand(breaks));
  if (breaks) sim.time.after(sim.random.between(MINUTE, 20 * MINUTE), () => commitByHand(sim, false));
}

function checkOut({ repository, time, random }) {
  repository.isCheckedOut = true;
  time.after(random.between(MINUTE, 20 * MINUTE), () => Object.assign(repository, { isCheckedOut: false }));
}

/** Chance alone would seldom hit the moments that a landing takes. */
export function troubleLanding(sim, loop) {
  const { random, time } = sim;
  const soon = (action) => time.after(random.between(10, 100), () => sim.isCalm || action());
  if (random.chance(0.3)) soon(() => commitByHand(sim, random.chance(0.4)));
  if (random.chance(0.1)) soon(() => checkOut(sim));
  if (random.chance(0.7)) return;
  soon(() => {
    const standing = allOf(sim).find((one) => one.loop === loop);
    meddle(sim, standing);
    if (random.chance(0.7)) sim.daemon?.kill();
  });
}
