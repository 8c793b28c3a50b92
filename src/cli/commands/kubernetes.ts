import { stringify } from "yaml";
import { describeSecrets } from "../../app/kubernetes/describe.ts";
import type { Manifest } from "../../app/kubernetes/manifests.ts";
import { CryoError } from "../../core/errors.ts";
import { refuseInSession } from "../all/each.ts";
import type { Invocation } from "../invocation.ts";
import { warn } from "../output.ts";

export async function kubernetes(invocation: Invocation): Promise<void> {
  if (invocation.flag("secret")) {
    refuseInSession("kubernetes --secret");
    return showManifests(invocation, describeSecrets(invocation.paths, invocation.text("name") ?? null));
  }
  const image = invocation.text("image");
  if (image === undefined)
    throw new CryoError("bad_request", "Name the image with --image IMAGE. The package's Dockerfile builds one.");
  const { data } = await invocation.call("kubernetes", {
    image,
    tick: invocation.text("tick"),
    name: invocation.text("name"),
    files: invocation.list("file"),
  });
  showManifests(invocation, data.manifests);
  for (const step of data.steps) warn(step);
}

function showManifests(invocation: Invocation, manifests: Manifest[]): void {
  // Kubernetes reads YAML 1.1, in which a bare `on` or `no` is not text.
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  invocation.show({ apiVersion: "v1", kind: "List", items: manifests }, () =>
    manifests
      .map((manifest) => stringify(manifest, options))
      .join("---\n")
      .trimEnd(),
  );
}
