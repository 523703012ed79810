const numbers = new Intl.NumberFormat("en");

export function number(value: number): string {
  return numbers.format(value);
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A length of time in its two largest units, such as 1h 5m. */
export function duration(milliseconds: number): string {
  const ms = Math.max(0, Math.round(milliseconds));
  if (ms < 1000) return `${ms}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  if (hours < 24) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** How far an instant is from now, such as "5m ago" or "in 2h 10m". */
export function relative(milliseconds: number): string {
  if (Math.abs(milliseconds) < 1000) return "now";
  const text = duration(Math.floor(Math.abs(milliseconds) / 1000) * 1000);
  return milliseconds > 0 ? `in ${text}` : `${text.split(" ")[0]} ago`;
}

/** An instant in the given zone, or else in the browser's. */
export function instant(time: string, timeZone?: string): string {
  return new Date(time).toLocaleString(undefined, {
    weekday: "short",
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hourCycle: "h23",
    timeZoneName: "short",
    timeZone,
  });
}

/** A command as one would type it in a shell. */
export function commandLine(argv: string[]): string {
  if (argv.length === 3 && /^(\/bin\/)?sh$/.test(argv[0] ?? "") && argv[1] === "-c") return argv[2] ?? "";
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
