// `paddock serve --kubernetes` answers these itself. A call that reaches a session is for one that it did not make.
import { needsKubernetes } from "../protocol/tools/kubernetes.ts";
import type { Handler } from "./handler.ts";

export const createSession: Handler<"create_session"> = () => Promise.reject(needsKubernetes("create_session"));

export const endSession: Handler<"end_session"> = () => Promise.reject(needsKubernetes("end_session"));
