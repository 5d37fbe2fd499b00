// A job object holds a whole process tree, and ends it when its last handle closes.
import { PaddockError } from "../../base/errors.ts";
import { native } from "../native.ts";

const kernel = (prototype: string): ReturnType<typeof native> => native(prototype, "kernel32.dll");
const createJob = kernel("intptr_t CreateJobObjectW(void *, void *)");
const setJobInformation = kernel("int SetInformationJobObject(intptr_t, int, void *, uint32_t)");
const queryJob = kernel("int QueryInformationJobObject(intptr_t, int, void *, uint32_t, void *)");
const assignToJob = kernel("int AssignProcessToJobObject(intptr_t, intptr_t)");
const terminateJob = kernel("int TerminateJobObject(intptr_t, uint32_t)");
const openProcess = kernel("intptr_t OpenProcess(uint32_t, int, uint32_t)");
const closeHandle = kernel("int CloseHandle(intptr_t)");

const [BASIC_ACCOUNTING, EXTENDED_LIMITS] = [1, 9];
const KILL_ON_JOB_CLOSE = 0x2000;
const SET_QUOTA_AND_TERMINATE = 0x101;

export function openJob(): number {
  const [job, limits] = [createJob(null, null), Buffer.alloc(144)];
  limits.writeUInt32LE(KILL_ON_JOB_CLOSE, 16);
  if (job !== 0 && setJobInformation(job, EXTENDED_LIMITS, limits, limits.length) !== 0) return job;
  throw jobRefused();
}

export function jobRefused(): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    "Windows refused a job object, so a command's processes could not be stopped.",
    "Nothing was run.",
  );
}

export function activeProcesses(job: number): number {
  const accounting = Buffer.alloc(48);
  queryJob(job, BASIC_ACCOUNTING, accounting, accounting.length, null);
  return accounting.readUInt32LE(40);
}

/** Returns false when the process could not be put into the job. */
export function addToJob(job: number, pid: number): boolean {
  const handle = openProcess(SET_QUOTA_AND_TERMINATE, 0, pid);
  if (handle === 0) return false;
  const added = assignToJob(job, handle) !== 0;
  closeHandle(handle);
  return added;
}

export function endJob(job: number, status: number): void {
  terminateJob(job, status);
}

export function closeJob(job: number): void {
  closeHandle(job);
}
