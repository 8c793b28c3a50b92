import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { attachmentName } from "../../../core/attachments.ts";
import { printable } from "../../../core/text.ts";
import { attachmentAddress, fetchWithToken, passOf } from "../data/api.ts";
import { useChamber } from "../data/live.ts";
import { Icon } from "./icon.tsx";

type Found = { address: string; isImage: boolean; bytes: number } | "gone" | null;

/** The server says from a file's bytes whether it is a picture. Its name decides nothing. */
export function Attachment({ path }: { path: string }): VNode {
  const { api, connection } = useChamber();
  const name = printable(attachmentName(path));
  const [found, setFound] = useState<Found>(null);
  useEffect(() => {
    fetchWithToken(attachmentAddress(api, path), { method: "HEAD" }).then(
      (response) => {
        const { status, headers } = response;
        const address = passOf(response);
        const isImage = headers.get("Content-Type")?.startsWith("image/") ?? false;
        if (address) setFound({ address, isImage, bytes: Number(headers.get("Content-Length")) });
        else if (status === 404) setFound("gone");
      },
      // The page says elsewhere that the server is away, and this asks again when it is back.
      () => undefined,
    );
  }, [api, path, connection]);
  if (found === "gone") {
    return (
      <p class="file muted">
        <Icon name="clip" /> <bdi>{name}</bdi> <span>no longer there</span>
      </p>
    );
  }
  return (
    <div class="attachment">
      {found?.isImage && (
        <a href={found.address} target="_blank" rel="noreferrer">
          <img src={found.address} alt={name} loading="lazy" onError={() => setFound({ ...found, isImage: false })} />
        </a>
      )}
      <a class="file" href={found?.address} download>
        <Icon name="clip" /> <bdi>{name}</bdi> {found && <span class="muted">{fileSize(found.bytes)}</span>}
      </a>
    </div>
  );
}

export function fileSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} kB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}
