/** The causes that rest a provider, and the endings that a person or a shutdown chose. */
export const RESTS = ["quota", "auth", "credit", "model"];
export const CANCELS = ["stop", "abort", "dismiss", "interrupt"];

/** Which agents a provider's refusal reaches: for a model those with the same command line, and else the program. */
export function reachOf(cause, agent) {
  return cause === "model" ? agent : agent.split(" ")[0];
}

export function isMainHibernate({ agent, event }) {
  return event.type === "agent.hibernate" && agent.session.loop === "main";
}

export function isForced({ session, before }) {
  return session.trigger === "manual" && session.loop === "main" && before.main.request?.force === true;
}

export const isTask = (loop) => loop.startsWith("task.");

/** Tasks have slots of their own. */
export function slotsFor(settings, loop) {
  return isTask(loop) ? settings.tasks.parallel : settings.slots;
}

export function runIn({ runs }, loop) {
  return runs.find((run) => run.loop === loop);
}

/** The kinds of check that change or judge the files, and so need their folder to themselves. */
export const FOLDER_CHECKS = ["prepare", "validate", "publish"];

/** The loop and the folder of each session and each such check whose process is alive. */
export function atWork({ agents, checks }, kinds = FOLDER_CHECKS) {
  return [
    ...[...agents].map(({ session, launch }) => ({ loop: session.loop, folder: launch.folder })),
    ...[...checks.values()].filter(({ kind }) => kinds.includes(kind)),
  ];
}

/** Whether a person asked for main to run, or to go on. */
export function isNudge({ type, name, verb }) {
  const isForMain = type === "loop.control" && name === "main" && verb !== "pause" && verb !== "stop";
  return type === "wake" || type === "resume" || isForMain;
}

/** Reads the wall clock with Intl, and none of the core's own calendar code. */
export function calendarOf(timeZone) {
  const parts = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" };
  const format = new Intl.DateTimeFormat("sv-SE", { ...parts, timeZone, timeZoneName: "longOffset" });
  return (at) => {
    const [day, time, offset] = format.format(at).split(" ");
    return { month: day.slice(0, 7), day, hour: `${day} ${time.slice(0, 2)} ${offset}`, minute: `${day} ${time}` };
  };
}
