import { once } from "node:events";

/** Prints as fast as the reader takes it, and ends quietly when the reader goes. */
export async function print(pieces: Iterable<string>): Promise<number> {
  process.stdout.on("error", () => process.exit(0));
  for (const piece of pieces) if (!process.stdout.write(piece)) await once(process.stdout, "drain");
  return 0;
}
