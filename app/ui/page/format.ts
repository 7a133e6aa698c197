const units: [name: string, milliseconds: number][] = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

export function span(milliseconds: number): string {
  const [name, size] = units.find(([, size]) => milliseconds >= size) ?? ["ms", 1];
  return `${figure(milliseconds / size)} ${name}`;
}

export function figure(value: number): string {
  return value.toLocaleString(
    undefined,
    value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );
}

export function relative(time: number): string {
  const distance = time - Date.now();
  if (distance <= 0 && distance > -60_000) return "just now";
  const [name, size] = units.find(([, size]) => Math.abs(distance) >= size) ?? ["s", 1000];
  const text = `${Math.round(Math.abs(distance) / size)} ${name}`;
  return distance > 0 ? `in ${text}` : `${text} ago`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const moment = (time: number): string => dayAndTime.format(time);

export const clock = (time: number): string =>
  new Date(time).toDateString() === new Date().toDateString() ? timeOfDay.format(time) : moment(time);

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const byteSize = (bytes: number): string =>
  bytes < 1024 * 1024 ? `${Math.ceil(bytes / 1024)} KiB` : `${figure(bytes / 1024 / 1024)} MiB`;

export const words = (name: string): string => name.replaceAll("_", " ");

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const shortKey = (session: string): string => session.replace(/^agent:main:/, "");

export const reasonOf = (fault: unknown): string => (fault instanceof Error ? fault.message : String(fault));

/** `crypto.randomUUID` is missing on plain HTTP. */
export const randomId = (bytes = 16): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
