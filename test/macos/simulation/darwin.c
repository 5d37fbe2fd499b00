// The C functions of macOS that Paddock calls, with Apple's constants and layouts, on top of Linux's.
#include "simulation.h"
#include <dirent.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <termios.h>

int darwin_ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if (request == 0x40087468) return ioctl(fd, TIOCGWINSZ, argument);
  if (request == 0x80087467) return ioctl(fd, TIOCSWINSZ, argument);
  if (request == 0x20007461) return ioctl(fd, TIOCSCTTY, 0);
  return FAIL(ENOTTY);
}

/** Paddock reads one flag of it. Linux's own structure travels behind. */
struct darwin_termios {
  uint64_t input, output, control, local;
  char rest[40];
  struct termios native;
};

int darwin_tcgetattr(int fd, struct darwin_termios *settings) {
  int result = tcgetattr(fd, &settings->native);
  settings->local = settings->native.c_lflag & ICANON ? 0x100 : 0;
  return result;
}

int darwin_tcsetattr(int fd, int when, struct darwin_termios *settings) {
  return tcsetattr(fd, when, &settings->native);
}

void darwin_cfmakeraw(struct darwin_termios *settings) { cfmakeraw(&settings->native); }

int darwin_posix_spawnattr_setflags(posix_spawnattr_t *attributes, short flags) {
  return posix_spawnattr_setflags(attributes, (flags & 0x0f) | (flags & 0x400 ? POSIX_SPAWN_SETSID : 0));
}

/** macOS opens these files before it makes the new session, so a terminal does not become the controlling one. */
int darwin_posix_spawn_file_actions_addopen(void *actions, int fd, const char *path, int flags, int mode) {
  return posix_spawn_file_actions_addopen(actions, fd, path, flags | O_NOCTTY, mode);
}

struct darwin_control {
  uint32_t length;
  int32_t level, type, fds[];
};

long darwin_sendmsg(int fd, struct msghdr *given, int flags) {
  struct darwin_control *theirs = given->msg_control;
  if (theirs->level != 0xffff || theirs->length != given->msg_controllen) return FAIL(EINVAL);
  size_t size = theirs->length - sizeof *theirs;
  struct cmsghdr ours[4] = {{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS}};
  memcpy(CMSG_DATA(ours), theirs->fds, size);
  return sendmsg(fd, &(struct msghdr){NULL, 0, given->msg_iov, 1, ours, CMSG_SPACE(size)}, flags);
}

long darwin_recvmsg(int fd, struct msghdr *given, int flags) {
  struct darwin_control *theirs = given->msg_control;
  struct cmsghdr ours[4] = {0};
  long result = recvmsg(fd, &(struct msghdr){NULL, 0, given->msg_iov, 1, ours, sizeof ours}, flags);
  if (result <= 0 || ours->cmsg_len == 0) return result;
  size_t size = ours->cmsg_len - CMSG_LEN(0);
  *theirs = (struct darwin_control){sizeof *theirs + size, 0xffff, SCM_RIGHTS};
  memcpy(theirs->fds, CMSG_DATA(ours), size);
  return result;
}

size_t darwin_confstr(int name, char *path, size_t size) {
  static char machine[PATH_MAX];
  char variables[4 * PATH_MAX] = "";
  // The preload takes the simulation's variables out of Paddock's sight.
  long length = read_process_file(getpid(), "environ", variables, sizeof variables - 1);
  for (char *variable = variables; variable < variables + length; variable += strlen(variable) + 1) {
    if (STARTS(variable, "SIMULATED_MACHINE=")) strcpy(machine, strchr(variable, '=') + 1);
  }
  const char *suffix = getenv("DIRHELPER_USER_DIR_SUFFIX");
  if (name != 65537 && name != 65538) return 0;
  return snprintf(path, size, "%s/%s/%s%s", machine, name == 65537 ? "T" : "C", suffix ?: "", suffix ? "/" : "") + 1;
}

/** Only KERN_PROCARGS2, which either of two operations opens. */
int darwin_sysctl(int *name, unsigned count, char *bytes, size_t *size, void *value, size_t value_size) {
  if (count != 3 || name[0] != 1 || name[1] != 49) return FAIL(EINVAL);
  if (!allows_on_process("process-info-pidinfo", name[2]) && !allows("sysctl-read", "kern.procargs2")) return FAIL(EPERM);
  long length = read_process_file(name[2], "environ", bytes, *size);
  if (length < 0) return FAIL(EINVAL);
  *size = length;
  return 0;
}

int darwin_shm_open(const char *name, int flags, ...) {
  if (!allows("ipc-posix-shm-read-data", name)) return FAIL(EPERM);
  return shm_open(name, flags & 0x200 ? O_RDWR | O_CREAT | O_EXCL : O_RDONLY, 0600);
}

int proc_listallpids(int *pids, int size) {
  return allows("process-info-listpids", "") ? list_processes(pids, size) : FAIL(EPERM);
}

int list_processes(int *pids, int size) {
  DIR *folder = (DIR *)REAL(opendir)("/proc");
  int count = 0;
  for (struct dirent *entry; (entry = readdir(folder)) && count < size / (int)sizeof *pids;) {
    if (atoi(entry->d_name) > 0) pids[count++] = atoi(entry->d_name);
  }
  closedir(folder);
  return count;
}
