import { afterAll, beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { makeChamber } from "../support/chamber.ts";
import { startApiServer } from "./api-server.ts";

const APPLY = [
  "--namespace=chambers",
  "apply",
  "--server-side",
  "--validate=strict",
  "--warnings-as-errors",
  "--filename=-",
];
let server = null;

beforeAll(async () => {
  server = await startApiServer();
  for (const command of [
    "create namespace chambers",
    "label namespace chambers pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted",
    "create serviceaccount default --namespace=chambers",
    "version",
  ]) {
    const { exitCode, stdout, stderr } = await server.kubectl(command.split(" "));
    expect(exitCode, stderr).toBe(0);
    if (command === "version") console.log(stdout);
  }
});
afterAll(() => server?.stop());

test.for([
  ["StatefulSet", ["--name", "no"]],
  ["CronJob", ["--tick", "*/15 8-18 * * mon-fri"]],
])("the %s passes strict validation, and its pod is restricted", async ([kind, flags]) => {
  const chamber = makeChamber({
    settings:
      'timezone = "europe/berlin"\n[[providers]]\nname = "one"\nenv_file = "one.env"\nenv = { A_KEY = "a-fake-key" }',
    files: {
      "one.env": "B_KEY=another-fake-key\n",
      "loops/news.toml": 'every = "1h"\nprompt_file = "a/é b.md"',
      "a/é b.md": "on",
      "plan.md": "A long plan.\n".repeat(32_000),
    },
  });
  const text = await chamber.ok("kubernetes", "--image", "registry.example.com/cryo:1", ...flags);
  const applied = await server.kubectl(APPLY, text);
  expect(applied.exitCode, applied.stderr).toBe(0);
  const secrets = await server.kubectl(APPLY, await chamber.ok("kubernetes", "--secret"));
  expect(secrets.exitCode, secrets.stderr).toBe(0);

  const workload = parseAllDocuments(text).at(-1).toJS();
  expect(workload.kind).toBe(kind);
  const { spec } = (workload.spec.jobTemplate ?? workload).spec.template;
  const applyPod = (name, podSpec) =>
    server.kubectl(APPLY, JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: podSpec }));
  const pod = await applyPod(workload.metadata.name, spec);
  expect(pod.exitCode, pod.stderr).toBe(0);

  // The server does refuse what these checks are for.
  expect((await applyPod("root", { ...spec, securityContext: {} })).stderr).toContain(
    'violates PodSecurity "restricted',
  );
  expect((await applyPod("typo", { ...spec, restartPolice: "Never" })).stderr).toContain("not declared");

  const names = [
    `configmap/${workload.metadata.name}`,
    `pvc/${workload.metadata.name}`,
    `${kind}/${workload.metadata.name}`,
  ];
  const stored = await server.kubectl([
    "--namespace=chambers",
    "get",
    "--output=json",
    "--show-managed-fields",
    ...names,
    `pod/${workload.metadata.name}`,
  ]);
  console.log(`${kind}: its four objects are ${JSON.stringify(JSON.parse(stored.stdout).items).length} bytes of JSON`);
});
