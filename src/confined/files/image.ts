import { decode as decodeBmp } from "bmp-ts";
import sharp, { type Sharp } from "sharp";
import { messageOf, PaddockError } from "../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import {
  MAX_IMAGE_PIXELS,
  MAX_MODEL_IMAGE_BYTES,
  MAX_MODEL_IMAGE_EDGE,
  MAX_REQUEST_BYTES,
  MIB,
} from "../../base/limits.ts";
import { byteSize } from "../../base/text.ts";
import { binaryFormat, pdfFormat } from "./formats.ts";
import type { Guard, OpenFile } from "./guard.ts";
import { type ImageFormat, imageFormatOf } from "./image-format.ts";
import { wideTextError } from "./not-text.ts";
import { readAt } from "./read-at.ts";

const MAX_FILE_BYTES = 512 * MIB;
const MODEL_FORMATS: ImageFormat[] = ["png", "jpeg", "gif", "webp"];

sharp.cache(false);

function checkPixels(width: number, height: number, path: string): void {
  if (Math.abs(width * height) <= MAX_IMAGE_PIXELS) return;
  throw new PaddockError(
    "too_large",
    `${path} is ${width}×${Math.abs(height)} pixels.`,
    "The limit is 100 megapixels.",
  );
}

function openBmp(bytes: Buffer, path: string): Sharp {
  checkPixels(bytes.readInt32LE(18), bytes.readInt32LE(22), path);
  const { data, width, height } = decodeBmp(bytes, { toRGBA: true });
  const image = sharp(data, { raw: { width, height: Math.abs(height), channels: 4 } });
  // A file with no alpha channel decodes as wholly transparent.
  return data.some((value, index) => index % 4 === 3 && value !== 0) ? image : image.removeAlpha();
}

/** PNG while it fits, since text in screenshots stays sharp; then ever smaller JPEG. */
async function fitForModels(image: Sharp, format: ImageFormat): Promise<{ bytes: Buffer; format: ImageFormat }> {
  const scaled = image
    .rotate()
    .resize(MAX_MODEL_IMAGE_EDGE, MAX_MODEL_IMAGE_EDGE, { fit: "inside", withoutEnlargement: true });
  const png = format === "jpeg" ? undefined : await scaled.clone().png().toBuffer();
  if (png && png.length <= MAX_MODEL_IMAGE_BYTES) return { bytes: png, format: "png" };
  for (let quality = 85; ; quality = Math.ceil(quality / 2)) {
    const bytes = await scaled.clone().flatten({ background: "white" }).jpeg({ quality }).toBuffer();
    if (bytes.length <= MAX_MODEL_IMAGE_BYTES) return { bytes, format: "jpeg" };
  }
}

async function prepare(
  bytes: Buffer,
  format: ImageFormat,
  path: string,
  original: boolean,
): Promise<FileOutput<"image">> {
  const image = format === "bmp" ? openBmp(bytes, path) : sharp(bytes, { limitInputPixels: false, failOn: "error" });
  const { width, height, orientation = 1, space } = await image.metadata();
  checkPixels(width, height, path);
  const fits = Math.max(width, height) <= MAX_MODEL_IMAGE_EDGE && bytes.length <= MAX_MODEL_IMAGE_BYTES;
  const usable = fits && MODEL_FORMATS.includes(format) && orientation === 1 && space !== "cmyk";
  // A model API rejects a whole conversation over one broken image, so even one that is passed on is decoded.
  if (usable && !original) await image.clone().raw().toBuffer();
  const sent = original || usable ? { bytes, format } : await fitForModels(image, format);
  return { path, data: sent.bytes.toString("base64"), mimeType: `image/${sent.format}`, format, width, height };
}

async function notAnImage(file: OpenFile, start: Buffer): Promise<PaddockError> {
  const { path } = file;
  const isBinary = start.includes(0) && !wideTextError(start, path);
  const format = isBinary ? await binaryFormat(file) : pdfFormat(start, path);
  if (format)
    return new PaddockError("invalid_argument", `${path} is ${format.name}, which get_image cannot show.`, format.hint);
  const hint = start.includes("<svg") ? "An SVG is text: read_file reads it." : "read_file reads text.";
  return new PaddockError("invalid_argument", `${path} is not a PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image.`, hint);
}

export function readImage(guard: Guard, { path: name, original }: FileInputs["image"]): Promise<FileOutput<"image">> {
  return guard.withFile(name, async (file) => {
    const { fd, path, stats } = file;
    const start = readAt(fd, 0, 4096);
    const format = imageFormatOf(start);
    if (!format) throw await notAnImage(file, start);
    const limit = original ? MAX_REQUEST_BYTES : MAX_FILE_BYTES;
    if (stats.size > limit) {
      throw new PaddockError(
        "too_large",
        `${path} has ${byteSize(stats.size)}.`,
        `The limit${original ? " with original" : ""} is ${byteSize(limit)}.`,
      );
    }
    return prepare(readAt(fd, 0, stats.size), format, path, original).catch((error: unknown) => {
      if (error instanceof PaddockError) throw error;
      throw new PaddockError(
        "invalid_argument",
        `${path} is a broken ${format.toUpperCase()} image: ${messageOf(error)}`,
        "It may be cut short, or still being written.",
      );
    });
  });
}
