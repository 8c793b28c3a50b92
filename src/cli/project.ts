// How a project is set up and tested, for the [tasks] of a new chamber. Nothing of the project's is run to find out.

import { join } from "node:path";
import { fields, parseFields, text } from "../agents/reading/json.ts";
import { readConfigFile, statOf } from "../system/files.ts";

export interface Commands {
  setup?: string;
  validate?: string;
}

interface Project {
  has(name: string): boolean;
  read(name: string): string;
}

/** cryo commits all that a task leaves, so no set-up may write a lock file. */
const NODE_MANAGERS: [lockFile: string, setup: string, test: string][] = [
  ["pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"],
  ["yarn.lock", "yarn install --frozen-lockfile", "yarn test"],
  ["bun.lock", "bun install --frozen-lockfile", "bun run test"],
  ["bun.lockb", "bun install --frozen-lockfile", "bun run test"],
  ["package-lock.json", "npm ci", "npm test"],
  ["npm-shrinkwrap.json", "npm ci", "npm test"],
];

export function commandsOf(repo: string): Commands {
  const project: Project = {
    has: (name) => statOf(join(repo, name)) !== undefined,
    read: (name) => readConfigFile(join(repo, name)) ?? "",
  };
  const found = [
    nodeCommands(project),
    pythonCommands(project),
    project.has("Cargo.toml") ? { validate: "cargo test" } : {},
    project.has("go.mod") ? { setup: "go mod download", validate: "go test ./..." } : {},
  ];
  const joined = (key: keyof Commands): string | undefined =>
    found.flatMap((one) => one[key] ?? []).join(" && ") || undefined;
  const target = ["test", "check"].find((name) => new RegExp(`^${name}\\s*:(?!=)`, "m").test(project.read("Makefile")));
  return { setup: joined("setup"), validate: joined("validate") ?? (target && `make ${target}`) };
}

function nodeCommands({ has, read }: Project): Commands {
  const manifest = parseFields(read("package.json").trim());
  if (!manifest) return {};
  const needsPackages = manifest.dependencies || manifest.devDependencies || manifest.workspaces;
  const [, setup = needsPackages ? "npm install --no-package-lock" : undefined, test = "npm test"] =
    NODE_MANAGERS.find(([lockFile]) => has(lockFile)) ?? [];
  const script = text(fields(manifest.scripts).test);
  return { setup, validate: script && !script.includes("no test specified") ? test : undefined };
}

function pythonCommands({ has, read }: Project): Commands {
  const lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"].filter(has);
  const isPackage = has("setup.py") || /^\[(project|build-system)\]/m.test(read("pyproject.toml"));
  const namesPytest = [...lists, "pyproject.toml", "setup.cfg", "tox.ini"].some((name) =>
    read(name).includes("pytest"),
  );
  const hasPytest = namesPytest || has("pytest.ini") || has("conftest.py");
  const testBy = (python: string): string | undefined => (hasPytest ? `${python} -m pytest` : undefined);
  if (has("uv.lock")) return { setup: "uv sync --frozen --all-extras", validate: testBy("uv run --frozen python") };
  if (has("poetry.lock")) return { setup: "poetry install", validate: testBy("poetry run python") };
  if (lists.length === 0 && !isPackage) return {};
  const wanted = [...lists.map((name) => `-r ${name}`), isPackage && "-e .", hasPytest && "pytest"].filter(Boolean);
  const setup = `python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install ${wanted.join(" ")}`;
  return { setup, validate: testBy(".venv/bin/python") };
}
