export type ImageFormat = "png" | "jpeg" | "gif" | "webp" | "bmp" | "tiff" | "avif";

// Matched against the first bytes as Latin-1. Only these formats ever reach a decoder.
const SIGNATURES: [ImageFormat, RegExp][] = [
  ["png", /^\x89PNG\r\n/],
  ["jpeg", /^\xff\xd8\xff/],
  ["gif", /^GIF8[79]a/],
  ["webp", /^RIFF.{4}WEBP/s],
  ["bmp", /^BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0/s],
  ["tiff", /^(II[*+]\0|MM\0[*+])/],
  ["avif", /^.{4}ftyp(.{4})*?avi[fs]/s],
];

export function imageFormatOf(bytes: Buffer): ImageFormat | undefined {
  const start = bytes.toString("latin1", 0, 64);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}
