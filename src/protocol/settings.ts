/** A setting that the page may change. Its value is text, as a person types it, and "" while the file doesn't set it. */
export interface SettingField {
  /** Its dotted name in the file. */
  key: string;
  label: string;
  about: string;
  /** What holds while it is empty. */
  unset: string;
  kind: "number" | "line" | "text";
  value: string;
}

/** The settings in force, as far as the page may change them. */
export interface SettingsForm {
  groups: { title: string; fields: SettingField[] }[];
  /** `fields` is null for a loop that has more than a prompt and a schedule. */
  loops: { name: string; fields: SettingField[] | null }[];
  new_loop: SettingField[];
}

/** `GET /api/new`: what a new job can be made from. */
export interface JobChoices {
  /** `chambers_folder`, or null while it is not set. */
  folder: string | null;
  /** Why none can be made, and what to do about it. */
  problem: string | null;
  examples: { name: string; intro: string }[];
}

/** The body of `POST /api/chambers`. It has a plan or an example. */
export interface NewJob {
  name: string;
  plan: string | null;
  example: string | null;
  start: boolean | null;
}
