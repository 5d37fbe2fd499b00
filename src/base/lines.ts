export interface LineHandlers {
  line(text: string): void;
  /** A line passed the limit. It is dropped, but for its two ends. */
  overflow(start: string, end: string): void;
}

const END_BYTES = 256;

/** Splits a byte stream into lines, in linear time and bounded memory. Returns the function to feed. */
export function splitLines(
  maxBytes: number,
  handlers: LineHandlers,
  separator: number = 0x0a,
): (chunk: Buffer) => void {
  let parts: Buffer[] = [];
  let length = 0;

  function keep(part: Buffer): void {
    length += part.length;
    parts.push(part);
    if (length <= maxBytes) return;
    const whole = Buffer.concat(parts);
    parts = [Buffer.concat([whole.subarray(0, END_BYTES), whole.subarray(END_BYTES).subarray(-END_BYTES)])];
  }

  function finish(): void {
    const whole = Buffer.concat(parts);
    const fits = length <= maxBytes;
    parts = [];
    length = 0;
    if (fits) handlers.line(whole.toString());
    else handlers.overflow(whole.subarray(0, END_BYTES).toString(), whole.subarray(-END_BYTES).toString());
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(separator); end !== -1; end = chunk.indexOf(separator, start)) {
      keep(chunk.subarray(start, end));
      finish();
      start = end + 1;
    }
    if (start < chunk.length) keep(chunk.subarray(start));
  };
}
