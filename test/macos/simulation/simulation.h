// What the parts of the preloaded library share. `index.ts` says what the simulation is.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ({ static long (*found)(); found ?: (found = dlsym(RTLD_NEXT, #name)); })
#define STARTS(text, start) (strncmp(text, start, strlen(start)) == 0)
#define FAIL(code) (errno = (code), -1)

/** The compiled profile of this process. Empty outside a sandbox. */
extern char profile_path[PATH_MAX];

bool allows(const char *operation, const char *subject);
bool allows_on_process(const char *operation, pid_t pid);
/** Reads a file of the real /proc. Returns its length, or -1. */
long read_process_file(pid_t pid, const char *name, char *bytes, size_t size);
/** `size` is in bytes. Returns their count. */
int list_processes(int *pids, int size);
/** A path with its links followed, in the disk's own spelling. */
void resolve(int folder, const char *path, bool follows, char *real);
