import { hashOf } from "../../system/hash.ts";

/** Where the ConfigMap is in the pod. */
export const MOUNTED = "/etc/cryo";
const DATA = "/data";
const CRYO = ["cryo", "-C", `${DATA}/chamber`];
/** The user `node` of the image. */
const USER = 1000;

export type Manifest = Record<string, unknown>;

export interface PackedFile {
  /** Below the mounted folder. */
  path: string;
  text: string;
  isProgram: boolean;
}

export interface Deployment {
  name: string;
  image: string;
  /** A cron line for a CronJob, or null for a StatefulSet. */
  schedule: string | null;
  timeZone: string | undefined;
  files: PackedFile[];
  keyFiles: { key: string; path: string }[];
  needsKeys: boolean;
}

/** The volume is an object of its own, so a chamber keeps it when it changes from one kind to the other. */
export function buildManifests(deployment: Deployment): Manifest[] {
  const { name, schedule, timeZone, files } = deployment;
  const labels = { "app.kubernetes.io/name": "cryo", "app.kubernetes.io/instance": name };
  const metadata = { name, labels };
  const data = Object.fromEntries(files.map((file, index) => [keyOf(file, index), file.text]));
  // Changed settings change the pod, so that applying them restarts it.
  const annotations = { "cryo/settings": hashOf(JSON.stringify(data)) };
  const template = { metadata: { labels, annotations }, spec: podSpec(deployment) };
  const volume = { accessModes: ["ReadWriteOncePod"], resources: { requests: { storage: "5Gi" } } };
  const workload =
    schedule === null
      ? {
          apiVersion: "apps/v1",
          kind: "StatefulSet",
          metadata,
          // In parallel mode a pod that bad settings keep from starting is still replaced when they are mended.
          spec: {
            replicas: 1,
            serviceName: name,
            podManagementPolicy: "Parallel",
            selector: { matchLabels: labels },
            template,
          },
        }
      : {
          apiVersion: "batch/v1",
          kind: "CronJob",
          metadata,
          spec: {
            schedule,
            ...(timeZone && { timeZone }),
            concurrencyPolicy: "Forbid",
            successfulJobsHistoryLimit: 1,
            failedJobsHistoryLimit: 1,
            // The next tick is the retry.
            jobTemplate: { spec: { backoffLimit: 0, template } },
          },
        };
  return [
    { apiVersion: "v1", kind: "ConfigMap", metadata, data },
    { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: volume },
    workload,
  ];
}

export function buildSecret(name: string, entries: [key: string, value: string][]): Manifest {
  const data = Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value).toString("base64")]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, data };
}

function podSpec(deployment: Deployment): Manifest {
  const { name, schedule, files, keyFiles } = deployment;
  const items = files.map((file, index) => ({
    key: keyOf(file, index),
    path: file.path,
    ...(file.isProgram && { mode: 0o555 }),
  }));
  const secret = { name: `${name}-files`, items: keyFiles.map(({ key, path }) => ({ key, path })) };
  const sources = [{ configMap: { name, items } }, ...(keyFiles.length > 0 ? [{ secret }] : [])];
  return {
    restartPolicy: schedule === null ? "Always" : "Never",
    terminationGracePeriodSeconds: 60,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      fsGroup: USER,
      fsGroupChangePolicy: "OnRootMismatch",
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(deployment)],
    volumes: [
      { name: "data", persistentVolumeClaim: { claimName: name } },
      { name: "settings", projected: { defaultMode: 0o444, sources } },
      { name: "tmp", emptyDir: { sizeLimit: "1Gi" } },
    ],
  };
}

function container({ name, image, schedule, needsKeys }: Deployment): Manifest {
  const probe = { exec: { command: [...CRYO, "health", "--live"] }, timeoutSeconds: 15 };
  return {
    name: "cryo",
    image,
    // Not `command`, which would replace the image's init.
    args: [...CRYO, "pod", MOUNTED, ...(schedule === null ? [] : ["--tick"])],
    env: [
      { name: "HOME", value: `${DATA}/home` },
      { name: "CRYO_NO_SERVICE", value: "1" },
      { name: "CRYO_PERMISSIONS", value: "workspace" },
    ],
    envFrom: [{ secretRef: { name: `${name}-keys`, optional: !needsKeys } }],
    resources: { requests: { cpu: "50m", memory: "256Mi" }, limits: { cpu: "2", memory: "2Gi" } },
    // Long enough to wait out the claim of a pod that was killed.
    startupProbe: { ...probe, periodSeconds: 5, failureThreshold: 60 },
    livenessProbe: { ...probe, periodSeconds: 60, failureThreshold: 3 },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    volumeMounts: [
      { name: "data", mountPath: DATA },
      { name: "settings", mountPath: MOUNTED, readOnly: true },
      { name: "tmp", mountPath: "/tmp" },
    ],
  };
}

/** A key can't hold a slash, so the volume maps each back to its path. The number keeps like names apart. */
function keyOf({ path }: PackedFile, index: number): string {
  return `${index + 1}-${path.replace(/[^\w.-]/g, "_").slice(-200)}`;
}
