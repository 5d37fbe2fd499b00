// The disk as macOS shows it: names ignore case, there is no /proc, and what the profile denies fails with EPERM.
#include "simulation.h"
#include <dirent.h>
#include <sys/syscall.h>

#define MAX_LINKS 32
#define READ "file-read-data"
#define LOOK "file-read-metadata"
#define WRITE "file-write-data"
#define CREATE "file-write-create"
#define UNLINK "file-write-unlink"

static long read_link(const char *path, char *target) {
  long length = REAL(readlink)(path, target, PATH_MAX - 1);
  if (length >= 0) target[length] = 0;
  return length;
}

static bool exists(const char *path) {
  return (int)REAL(faccessat)(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/** Gives the last name of `path` the case that it has on the disk. Only Paddock's and the tests' folders are searched. */
static void respell(char *path) {
  char *slash = strrchr(path, '/');
  if (!strstr(path, "/paddock-")) return;
  *slash = 0;
  DIR *folder = (DIR *)REAL(opendir)(path);
  *slash = '/';
  if (!folder) return;
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (!strcasecmp(entry->d_name, slash + 1)) strcpy(slash + 1, entry->d_name);
  }
  closedir(folder);
}

void resolve(int folder, const char *path, bool follows, char *real) {
  char pending[2 * PATH_MAX], target[2 * PATH_MAX];
  int links = 0;
  bool is_absent = false;
  *real = 0;
  if (*path != '/') {
    snprintf(target, PATH_MAX, folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", folder);
    if (read_link(target, real) <= 1) *real = 0;
  }
  snprintf(pending, sizeof pending, "%s", path);
  for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
    if (!*name || !strcmp(name, ".")) continue;
    size_t length = strlen(real);
    if (!strcmp(name, "..")) {
      if (length) *strrchr(real, '/') = 0;
      continue;
    }
    snprintf(real + length, PATH_MAX - length, "/%s", name);
    if (is_absent) continue;
    long linked = read_link(real, target);
    if (linked < 0 && errno == ENOENT) {
      respell(real);
      linked = read_link(real, target);
      is_absent = linked < 0 && errno == ENOENT;
    }
    if (linked < 0 || (!rest && !follows) || ++links > MAX_LINKS) continue;
    if (rest) snprintf(target + linked, PATH_MAX, "/%s", rest);
    rest = strcpy(pending, target);
    real[*target == '/' ? 0 : length] = 0;
  }
  if (!*real) strcpy(real, "/");
}

/** Leads `*path` to the disk's spelling, kept in `real`. Returns false, with errno set, if the call must fail. */
static bool admit(int folder, const char **path, bool follows, const char *operation, char *real) {
  const char *given = *path;
  if (!given || !*given || STARTS(given, "/dev/fd") || STARTS(given, "/dev/std")) return true;
  if (STARTS(given, "/proc/") || !strcmp(given, "/proc")) {
    // Node finds itself there, and ps all else.
    errno = ENOENT;
    return !strcmp(given, "/proc/self/exe") || !strcmp(program_invocation_short_name, "ps");
  }
  int before = errno;
  if (!*profile_path && *given == '/' && exists(given)) return true;
  resolve(folder, given, follows, real);
  *path = real;
  char terminal[32];
  bool is_terminal = STARTS(real, "/dev/pts/");
  if (is_terminal) snprintf(terminal, sizeof terminal, "/dev/ttys%03d", atoi(real + strlen("/dev/pts/")));
  bool is_allowed = allows(operation, is_terminal ? terminal : real);
  // The kernel looks a name up before it asks the sandbox.
  if (!is_allowed && exists(real) == !strcmp(operation, CREATE)) errno = exists(real) ? EEXIST : ENOENT;
  else errno = is_allowed ? before : EPERM;
  return is_allowed;
}

#define ADMIT(folder, path, follows, operation, failure) \
  char real_##path[PATH_MAX];                            \
  if (!admit(folder, &path, follows, operation, real_##path)) return failure

static const char *operation_to_open(int folder, const char *path, int flags) {
  char real[PATH_MAX];
  if (!(flags & O_CREAT)) return (flags & O_ACCMODE) == O_RDONLY ? READ : WRITE;
  resolve(folder, path, true, real);
  return exists(real) ? WRITE : CREATE;
}

static long open_in(int folder, const char *path, int flags, int mode) {
  ADMIT(folder, path, !(flags & (O_NOFOLLOW | O_EXCL)), operation_to_open(folder, path, flags), -1);
  return REAL(openat)(folder, path, flags, mode);
}

// Each hook takes its symbol by a label, so that it need not repeat libc's prototype.
#define HOOK(name, ...)                          \
  long hook_##name(__VA_ARGS__) __asm__(#name); \
  long hook_##name(__VA_ARGS__)
#define OPEN(name) HOOK(name, const char *path, int flags, int mode) { return open_in(AT_FDCWD, path, flags, mode); }
#define OPEN_AT(name) HOOK(name, int at, const char *path, int flags, int mode) { return open_in(at, path, flags, mode); }
#define ON_PATH(name, follows, operation, failure)         \
  HOOK(name, const char *path, long a, long b, long c) {   \
    ADMIT(AT_FDCWD, path, follows, operation, failure);    \
    return REAL(name)(path, a, b, c);                      \
  }
#define ON_SECOND(name, at, follows, operation)                      \
  HOOK(name, long first, const char *path, long a, long b, long c) { \
    ADMIT(at, path, follows, operation, -1);                         \
    return REAL(name)(first, path, a, b, c);                         \
  }
#define FOLLOWS(flags) !((flags) & AT_SYMLINK_NOFOLLOW)
#define TO_ACCESS(mode) ((mode) & W_OK ? WRITE : LOOK)

OPEN(open) OPEN(open64) OPEN(__open_2) OPEN(__open64_2)
OPEN_AT(openat) OPEN_AT(openat64) OPEN_AT(__openat_2)
ON_PATH(fopen, true, *(char *)a == 'r' ? READ : operation_to_open(AT_FDCWD, path, O_CREAT), 0)
ON_PATH(fopen64, true, *(char *)a == 'r' ? READ : operation_to_open(AT_FDCWD, path, O_CREAT), 0)
ON_PATH(opendir, true, READ, 0)
ON_PATH(scandir64, true, READ, -1)
ON_PATH(realpath, true, LOOK, 0)
ON_PATH(stat, true, LOOK, -1)
ON_PATH(stat64, true, LOOK, -1)
ON_PATH(lstat, false, LOOK, -1)
ON_PATH(lstat64, false, LOOK, -1)
ON_PATH(readlink, false, LOOK, -1)
ON_PATH(access, true, TO_ACCESS(a), -1)
ON_PATH(chdir, true, LOOK, -1)
ON_PATH(chmod, true, "file-write-mode", -1)
ON_PATH(mkdir, false, CREATE, -1)
ON_PATH(rmdir, false, UNLINK, -1)
ON_PATH(unlink, false, UNLINK, -1)
ON_SECOND(fstatat, first, FOLLOWS(b), LOOK)
ON_SECOND(statx, first, FOLLOWS(a), LOOK)
ON_SECOND(faccessat, first, FOLLOWS(b), TO_ACCESS(a))
ON_SECOND(fchmodat, first, true, "file-write-mode")
ON_SECOND(utimensat, first, FOLLOWS(b), "file-write-times")
ON_SECOND(mkdirat, first, false, CREATE)
ON_SECOND(unlinkat, first, false, UNLINK)
ON_SECOND(symlink, AT_FDCWD, false, CREATE)

HOOK(symlinkat, const char *target, int at, const char *path) {
  ADMIT(at, path, false, CREATE, -1);
  return REAL(symlinkat)(target, at, path);
}

/** Seatbelt lets only a file that can be written be linked. */
HOOK(linkat, int from_at, const char *from, int to_at, const char *to, int flags) {
  ADMIT(from_at, from, true, WRITE, -1);
  ADMIT(to_at, to, false, CREATE, -1);
  return REAL(linkat)(from_at, from, to_at, to, flags);
}

HOOK(renameat2, int from_at, const char *from, int to_at, const char *to, int flags) {
  ADMIT(from_at, from, false, UNLINK, -1);
  bool replaces = strcmp(operation_to_open(to_at, to, O_CREAT), CREATE);
  ADMIT(to_at, to, false, replaces ? UNLINK : CREATE, -1);
  return REAL(renameat2)(from_at, from, to_at, to, flags);
}

HOOK(link, const char *from, const char *to) { return hook_linkat(AT_FDCWD, from, AT_FDCWD, to, 0); }
HOOK(rename, const char *from, const char *to) { return hook_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0); }
HOOK(renameat, int from_at, const char *from, int to_at, const char *to) {
  return hook_renameat2(from_at, from, to_at, to, 0);
}

/** libuv calls statx by its number. */
HOOK(syscall, long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_statx) return (int)hook_statx(a, (const char *)b, c, d, e);
  return REAL(syscall)(number, a, b, c, d, e, f);
}
