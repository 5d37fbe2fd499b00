import type { Handler } from "./handler.ts";

export const getImage: Handler<"get_image"> = async (context, { path, original = false }) => {
  const { data, mimeType, ...image } = await context.files.run("image", { path: context.anchor(path), original });
  context.report({ type: "image_read", ...image });
  return { content: [{ type: "image", data, mimeType }] };
};
