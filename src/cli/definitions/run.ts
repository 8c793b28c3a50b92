import type { Definition } from "../definition.ts";

export const BEGIN: Definition[] = [
  {
    name: "demo",
    args: "[bakery|tasks]",
    summary: "Watch a real chamber run with a script as its agent; needs no key",
    example: "cryo demo\ncryo demo tasks",
    load: async () => (await import("../commands/demo.ts")).demo,
  },
  {
    name: "init",
    summary: "Make this folder a chamber; replaces nothing",
    example:
      "cryo init --agent claude\ncryo -C ~/night init --repo ~/src/app\ncryo -C ~/assistant init --example assistant",
    options: [
      ["--agent <command>", "the agent's command line (default: one that is installed)"],
      ["--repo <dir>", "work through tasks for this git repository, from a chamber apart from it"],
      ["--example <name>", "start from an example"],
    ],
    makesFolder: true,
    load: async () => (await import("../commands/init.ts")).init,
  },
  {
    name: "completion",
    args: "<bash|zsh|fish>",
    summary: "Print a shell's completion script",
    example: 'eval "$(cryo completion bash)"    # in ~/.bashrc; zsh is alike\ncryo completion fish | source',
    load: async () => (await import("../commands/completion.ts")).completion,
  },
  {
    name: "__complete",
    args: "<words...>",
    summary: "Print what may complete a command line (this is what the completion scripts run)",
    example: "cryo __complete -- cryo status --j",
    hidden: true,
    load: async () => (await import("../commands/completion.ts")).complete,
  },
];

export const RUN: Definition[] = [
  {
    name: "start",
    summary: "Check the settings, then start the daemon or resume its schedule",
    example: "cryo start --max-session-duration 30m",
    options: [
      ["--agent <command>", "use this agent until `cryo cancel`"],
      ["--max-retries <count>", "alert after this many failures in a row, until `cryo cancel`"],
      ["--max-session-duration <duration>", "use this session timeout until `cryo cancel`"],
      ["--foreground", "stay in this terminal and print the log"],
      ["--no-service", "detach without installing a service"],
      ["--all", "start those that `stop --all` stopped, with the settings last loaded"],
    ],
    load: async () => (await import("../commands/start.ts")).start,
    loadAll: async () => (await import("../all/start.ts")).startAll,
  },
  {
    name: "stop",
    summary: "Stop the daemon and keep the schedule",
    example: "cryo stop",
    options: [["--all", "stop every chamber"]],
    load: async () => (await import("../commands/stop.ts")).stop,
    loadAll: async () => (await import("../commands/stop.ts")).stopAll,
  },
  {
    name: "restart",
    summary: "Load the settings into a new daemon and keep the schedule",
    example: "cryo restart",
    options: [
      ["--no-service", "detach without installing a service"],
      ["--all", "restart every running chamber, with the settings last loaded"],
    ],
    load: async () => (await import("../commands/start.ts")).restart,
    loadAll: async () => (await import("../all/start.ts")).restartAll,
  },
  {
    name: "reload",
    summary: "Load changed settings and loops without stopping anything",
    example: "cryo reload",
    options: [["--set-aside", "show the agent's changes that were set aside, and ask whether to load them too"]],
    json: true,
    load: async () => (await import("../commands/control.ts")).reload,
  },
  {
    name: "pause",
    summary: "Start no new sessions",
    example: "cryo pause",
    options: [["--all", "pause every chamber"]],
    load: async () => (await import("../commands/control.ts")).pause,
    loadAll: async () => (await import("../all/each.ts")).pauseAll,
  },
  {
    name: "resume",
    summary: "Go on after a pause, an abort or a tripped breaker",
    example: "cryo resume",
    options: [["--all", "take back `pause --all`, and no other pause"]],
    load: async () => (await import("../commands/control.ts")).resume,
    loadAll: async () => (await import("../all/each.ts")).resumeAll,
  },
  {
    name: "abort",
    summary: "End the running session and pause its loop",
    example: "cryo abort",
    load: async () => (await import("../commands/control.ts")).abort,
  },
  {
    name: "cancel",
    summary: "Stop and forget the schedule; messages, logs and history stay",
    example: "cryo cancel",
    load: async () => (await import("../commands/stop.ts")).cancel,
  },
  {
    name: "clean",
    summary: "Cancel, and also remove messages, todos, logs, history and checkpoints",
    example: "cryo clean --force",
    options: [
      ["--force", "don't ask first"],
      ["--yes", "the same as --force"],
    ],
    load: async () => (await import("../commands/stop.ts")).clean,
  },
  {
    name: "tick",
    summary: "Run whatever is due, print the next wake and exit",
    example: "*/5 * * * * cryo -C /srv/job tick    # in a crontab",
    json: true,
    load: async () => (await import("../commands/daemon.ts")).tick,
  },
  {
    name: "kubernetes",
    summary: "Print the manifests that run this chamber on a cluster",
    example: "cryo kubernetes --image registry.example.com/cryo:1 | kubectl apply --server-side -f -",
    options: [
      ["--image <image>", "an image with cryo and the agent (required, except with --secret)"],
      ["--secret", "print the Secrets with the chamber's keys instead"],
      ["--tick <cron>", "a CronJob on this schedule, in place of a StatefulSet"],
      ["--name <name>", "the name of the objects (default: the chamber's)"],
      ["--file <path>", "another file of the chamber for the first start; may be repeated"],
    ],
    repeated: ["--file"],
    json: true,
    load: async () => (await import("../commands/kubernetes.ts")).kubernetes,
  },
  {
    name: "pod",
    args: "<folder>",
    summary: "Load the settings that are mounted in a folder, then be the daemon (this is what a pod runs)",
    example: "cryo -C /data/chamber pod /etc/cryo",
    options: [["--tick", "run what is due and exit"]],
    makesFolder: true,
    hidden: true,
    load: async () => (await import("../commands/daemon.ts")).pod,
  },
  {
    name: "daemon",
    summary: "Be the daemon, with the settings last loaded (this is what the service runs)",
    example: "cryo -C /srv/job daemon",
    // A running daemon passes these to the next version, so every later one must take them.
    unlisted: ["--trial", "--echo"],
    hidden: true,
    load: async () => (await import("../commands/daemon.ts")).daemon,
  },
];

export const CHECK: Definition[] = [
  {
    name: "doctor",
    summary: "Find faults in the set-up and the state, and name the fix",
    example: "cryo doctor --fix",
    options: [["--fix", "repair what can be repaired; a damaged file is set aside, not deleted"]],
    json: true,
    load: async () => (await import("../commands/doctor.ts")).doctor,
  },
  {
    name: "sandbox",
    args: "[command...]",
    summary: "List what the agent can read, write and reach, or run a command in its sandbox",
    example: "cryo sandbox\ncryo sandbox -- npm test",
    options: [
      ["--loop <name>", "the sandbox of this loop (default: main)"],
      ["--provider <name>", "that of this provider (default: the first)"],
    ],
    json: true,
    load: async () => (await import("../commands/sandbox.ts")).sandbox,
  },
  {
    name: "health",
    summary: "Exit 1 if the chamber is dead, frozen, overdue or tripped",
    example: "cryo health --grace 70m    # for a chamber that cron ticks every hour",
    options: [
      ["--live", "fail only for a dead or frozen daemon"],
      ["--grace <duration>", "how late a session may be (default: 5m)"],
      ["--timeout <duration>", "how long the daemon has to answer (default: 10s)"],
    ],
    json: true,
    load: async () => (await import("../commands/health.ts")).health,
  },
];
