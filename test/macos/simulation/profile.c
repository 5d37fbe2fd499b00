// Decides by a compiled profile, in Seatbelt's order: the rules for an operation itself come before those for a
// wildcard, and among them the last match wins.
#include "simulation.h"
#include <regex.h>
#include <sys/mman.h>

#define NEXT(field) ((field) + strlen(field) + 1)

typedef struct {
  const char *start;
  size_t size;
} Profile;

char profile_path[PATH_MAX];

static Profile load(const char *path) {
  int fd = REAL(open)(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) abort();
  size_t size = lseek(fd, 0, SEEK_END);
  Profile profile = {mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0), size};
  close(fd);
  return profile;
}

static bool matches(const char *kind, const char *value, const char *subject) {
  if (!strcmp(kind, "any")) return true;
  if (!strcmp(kind, "literal")) return !strcmp(subject, value);
  if (!strcmp(kind, "prefix")) return STARTS(subject, value);
  // Compiling is slow, and most subjects lack the pattern's fixed start.
  if (*value == '^' && strncmp(subject, value + 1, strcspn(value + 1, "[(\\"))) return false;
  regex_t pattern;
  if (regcomp(&pattern, value, REG_EXTENDED | REG_NOSUB)) abort();
  bool found = regexec(&pattern, subject, 0, NULL, 0) == 0;
  regfree(&pattern);
  return found;
}

static bool decide(Profile profile, const char *operation, const char *subject) {
  // `(deny default)` does not cover this family.
  bool verdict = STARTS(operation, "process-info");
  size_t closest = 0;
  for (const char *action = profile.start; action < profile.start + profile.size;) {
    const char *name = NEXT(action), *kind = NEXT(name), *value = NEXT(kind);
    size_t length = kind - name - 1;
    bool is_wildcard = name[length - 1] == '*';
    bool applies = is_wildcard ? !strncmp(name, operation, --length) : !strcmp(name, operation);
    if (applies && length >= closest && matches(kind, value, subject)) {
      closest = length;
      verdict = !strcmp(action, "allow");
    }
    action = NEXT(value);
  }
  return verdict;
}

bool allows(const char *operation, const char *subject) {
  static Profile own;
  if (!*profile_path) return true;
  if (!own.start) own = load(profile_path);
  return decide(own, operation, subject);
}

long read_process_file(pid_t pid, const char *name, char *bytes, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  int fd = REAL(open)(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return -1;
  long length = read(fd, bytes, size);
  close(fd);
  return length;
}

/** The simulation puts this variable first. False for a process that has ended. */
static bool profile_of(pid_t pid, char *path) {
  static const char name[] = "SIMULATED_PROFILE=";
  char variables[PATH_MAX] = "";
  if (read_process_file(pid, "environ", variables, sizeof variables - 1) <= 0) return false;
  strcpy(path, STARTS(variables, name) ? variables + strlen(name) : "");
  return true;
}

bool allows_on_process(const char *operation, pid_t pid) {
  char theirs[PATH_MAX];
  if (!*profile_path || !profile_of(pid, theirs)) return true;
  return allows(operation, strcmp(theirs, profile_path) ? "others" : "same-sandbox");
}

void enter_sandbox(const char *path) { strcpy(profile_path, path); }

int sandbox_check(pid_t pid, const char *operation, int type, ...) {
  va_list rest;
  va_start(rest, type);
  const char *subject = va_arg(rest, const char *);
  va_end(rest);
  char path[PATH_MAX];
  if (!profile_of(pid, path)) return FAIL(ESRCH);
  // Another test's sandbox may have lost its folder.
  if (!*path || (int)REAL(access)(path, R_OK)) return 0;
  Profile profile = load(path);
  bool verdict = decide(profile, operation, subject);
  munmap((void *)profile.start, profile.size);
  return !verdict;
}
