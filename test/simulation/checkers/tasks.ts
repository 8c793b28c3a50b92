import { standings } from "../../../src/core/tasks/backlog.ts";

const listIn = (map, key) => map.get(key) ?? map.set(key, []).get(key);

/** Only what is on the branch is called done, it has every edit of its agent, and in the end every task is there. */
export function noTaskLost(sim, check) {
  const edits = new Map();
  const landed = new Set();
  return {
    edited: ({ loop, change }) => listIn(edits, loop).push(change),
    landed({ task, changes }) {
      landed.add(task);
      for (const edit of edits.get(task)) check(changes.includes(edit), `${task} landed without its ${edit}`);
    },
    saved({ state }) {
      for (const { loop, end } of state.backlog.tasks)
        check(end !== "done" || landed.has(loop), `${loop} is done, but never landed`);
    },
    ended() {
      for (const { loop, status, note } of standings(sim.view(sim.disk.state), sim.disk.backlog).values())
        check(status === "done" && landed.has(loop), `${loop} never landed. It is ${status}: ${note}`);
    },
  };
}

/** Nor does an agent work on one that has landed, or on one before those that it comes after have. */
export function noTaskTwice(sim, check) {
  const landed = new Set();
  return {
    landed({ task }) {
      check(!landed.has(task), `${task} landed twice`);
      landed.add(task);
    },
    started({ session: { loop, task } }) {
      if (task === null) return;
      check(!landed.has(loop), `${loop} got a session after it had landed`);
      for (const id of sim.disk.backlog.files.get(loop).after)
        check(landed.has(`task.${id.toLowerCase()}`), `${loop} began before ${id} had landed`);
    },
  };
}

export function landsChecked(_, check) {
  const passed = new Set();
  return {
    passed: (tree) => passed.add(tree),
    landed: ({ task, tree }) => check(passed.has(tree), `${task} landed as a tree that never passed the check`),
  };
}

/** Its agent has edited nothing since a reviewer passed it, and since a person approved it. */
export function landsReviewed({ settings }, check) {
  const [reviewed, approved] = [new Set(), new Set()];
  return {
    edited: ({ loop }) => [reviewed, approved].map((set) => set.delete(loop)),
    accepted: ({ agent, event }) => event.type === "agent.verdict" && event.passed && reviewed.add(agent.session.loop),
    controlled: ({ loop, verb }) => verb === "approve" && approved.add(loop),
    landed({ task }) {
      check(reviewed.has(task) || settings.tasks.review === false, `${task} landed with an edit that no review passed`);
      check(approved.has(task) || !settings.tasks.approve, `${task} landed with an edit that nobody approved`);
    },
  };
}

/** Their commits stay on the branch, and what they send to a task is kept until a session has dealt with it, or is given back. */
export function ownWorkStays(_, check) {
  const commits = [];
  const unread = new Map();
  const told = new Map();
  const forget = (loop, isGone) =>
    unread.set(
      loop,
      listIn(unread, loop).filter((text) => !isGone(text)),
    );
  return {
    committed: (change) => commits.push(change),
    landed({ task, changes }) {
      for (const change of commits)
        check(changes.includes(change), `${task} took the commit "${change}" off the branch`);
    },
    controlled({ loop, verb, text }) {
      if (verb === "send") listIn(unread, loop).push(text);
      if (verb === "drop") unread.delete(loop);
    },
    started({ session: { loop, number, task, isReview }, state }) {
      if (task !== null && !isReview) told.set(number, state.backlog.tasks.find((one) => one.loop === loop).messages);
    },
    saved({ ended, event: { end } }) {
      if (ended && (ended.hibernate || end.exitCode === 0))
        forget(ended.loop, (text) => told.get(ended.number)?.includes(text));
    },
    posted: ({ body, subject }) => forget(`task.${subject.split(" ")[1]}`, (text) => body.includes(text)),
    ended: () => unread.forEach((texts, loop) => void check(texts.length === 0, `${loop} never got "${texts[0]}"`)),
  };
}

/** No session starts once a task has cost its limit since a person last acted, or is told that it may spend more. */
export function taskCostKept(sim, check) {
  const spent = new Map();
  const running = new Map();
  return {
    spent: ({ agent, usage }) => listIn(running, agent.session.number).push(usage.costUsd),
    saved({ ended, before, state }) {
      for (const costUsd of running.get(ended?.number) ?? [])
        spent.set(ended.loop, (spent.get(ended.loop) ?? 0) + costUsd);
      for (const { loop, problem } of before.backlog.tasks)
        if (problem && !state.backlog.tasks.find((task) => task.loop === loop)?.problem) spent.delete(loop);
    },
    controlled: ({ loop, verb }) => verb === "retry" && spent.delete(loop),
    started({ session: { loop, task }, launch: { budgetUsd } }) {
      const limit = sim.settings.tasks?.costPerTask;
      const most = (spent.get(loop) ?? 0) + (budgetUsd ?? Infinity);
      check(task === null || !limit || most <= limit + 1e-4, `${loop} may come to ${most}, with a limit of ${limit}`);
    },
  };
}
