// A byte string has one character for each byte, so it can hold a name or a text that is not UTF-8.

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");

export const isAscii = (bytes: string): boolean => !/[\x80-\xff]/.test(bytes);

export const fromBytes = (bytes: string): string => (isAscii(bytes) ? bytes : Buffer.from(bytes, "latin1").toString());
