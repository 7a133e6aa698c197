import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { byteSize } from "../format";
import { request } from "../link/gateway";
import type { PartOf, Upload } from "../link/protocol";
import { Action } from "../parts/action";

/** The gateway's limits. As base64, this many bytes still fit one frame. */
export const maxUploadBytes = 16 * 1024 * 1024;
export const maxUploads = 16;

const isPicture = (type: string): boolean => /^image\/(png|jpeg|gif|webp)$/.test(type);

export function uploadOf(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const address = reader.result as string;
      resolve({
        fileName: file.name,
        mimeType: file.type,
        content: address.slice(address.lastIndexOf(",") + 1),
      });
    };
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });
}

export function Attachment({ file }: { file: PartOf<"attachment"> }): JSX.Element {
  const [picture, setPicture] = useState<string>();
  const load = async (type: string) =>
    `data:${type};base64,${(await request("attachments.get", { digest: file.digest })).content}`;
  useEffect(() => {
    // If it cannot be loaded, the button stays, and says why when it is pressed.
    if (isPicture(file.mimeType)) load(file.mimeType).then(setPicture, () => {});
  }, [file.digest]);
  const save = async () => {
    const href = await load("application/octet-stream");
    Object.assign(document.createElement("a"), { href, download: file.fileName || "attachment" }).click();
  };
  return (
    <div class="attachment">
      {picture && <img src={picture} alt={file.fileName} />}
      <Action icon="file" kind="chip" run={save} title="Save this file">
        <bdi>{file.fileName || "attachment"}</bdi> <small>{byteSize(file.sizeBytes)}</small>
      </Action>
    </div>
  );
}
