// Every program that is started stays in the simulation, and /bin/sh is bash. Signals and sockets obey the profile.
#include "simulation.h"
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <sys/un.h>

#define MAX_VARIABLES 1024

static const char *KEPT[] = {"LD_PRELOAD=", "NODE_OPTIONS=", "SIMULATED_MACHINE="};
#define KEPT_COUNT (sizeof KEPT / sizeof *KEPT)
static char *kept[KEPT_COUNT];

__attribute__((constructor)) static void remember(void) {
  for (char **variable = environ; *variable; variable++) {
    if (STARTS(*variable, "SIMULATED_PROFILE=")) strcpy(profile_path, strchr(*variable, '=') + 1);
    for (size_t index = 0; index < KEPT_COUNT; index++) {
      if (STARTS(*variable, KEPT[index])) kept[index] = strdup(*variable);
    }
  }
}

typedef struct {
  char profile[PATH_MAX + 32];
  char *list[MAX_VARIABLES];
} Variables;

static char **with_simulation(char *const *given, Variables *variables) {
  size_t count = 0;
  sprintf(variables->profile, "SIMULATED_PROFILE=%s", profile_path);
  variables->list[count++] = variables->profile;
  for (size_t index = 0; index < KEPT_COUNT; index++) variables->list[count++] = kept[index];
  for (; *given && count < MAX_VARIABLES - 1; given++) {
    bool is_ours = STARTS(*given, "SIMULATED_") || STARTS(*given, KEPT[0]) || STARTS(*given, KEPT[1]);
    if (!is_ours) variables->list[count++] = *given;
  }
  variables->list[count] = NULL;
  return variables->list;
}

static const char *program_for(const char *file) { return strcmp(file, "/bin/sh") ? file : "/bin/bash"; }

/** On macOS ps is setuid, and no sandbox may run such a program. */
static bool is_refused(const char *file) { return *profile_path && !strcmp(basename(file), "ps"); }

int execve(const char *file, char *const argv[], char *const given[]) {
  Variables variables;
  if (is_refused(file)) return FAIL(EPERM);
  return REAL(execve)(program_for(file), argv, with_simulation(given, &variables));
}

int execvp(const char *file, char *const argv[]) {
  Variables variables;
  if (is_refused(file)) return FAIL(EPERM);
  return execvpe(program_for(file), argv, with_simulation(environ, &variables));
}

int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const given[]) {
  Variables variables;
  if (is_refused(file)) return EPERM;
  return REAL(posix_spawn)(pid, program_for(file), actions, attributes, argv, with_simulation(given, &variables));
}

/** launchd collects orphans at once. A container's first process may not, so a group of zombies counts as gone. */
static bool is_group_alive(pid_t group) {
  static int pids[100000];
  char stat[1024];
  for (int count = list_processes(pids, sizeof pids); count-- > 0;) {
    long length = getpgid(pids[count]) == group ? read_process_file(pids[count], "stat", stat, sizeof stat - 1) : 0;
    if (length <= 0) continue;
    stat[length] = 0;
    if (strrchr(stat, ')')[2] != 'Z') return true;
  }
  return false;
}

int kill(pid_t pid, int signal) {
  if (pid < -1 && signal == 0 && !is_group_alive(-pid)) return FAIL(ESRCH);
  if (pid && !allows_on_process("signal", abs(pid))) return FAIL(EPERM);
  return REAL(kill)(pid, signal);
}

static bool allows_address(const char *operation, const struct sockaddr *address) {
  char subject[PATH_MAX];
  const struct sockaddr_in *four = (const void *)address;
  const struct sockaddr_in6 *six = (const void *)address;
  if (address->sa_family == AF_UNIX) {
    resolve(AT_FDCWD, ((const struct sockaddr_un *)address)->sun_path, true, subject);
  } else if (address->sa_family == AF_INET || address->sa_family == AF_INET6) {
    bool is_local = address->sa_family == AF_INET ? four->sin_addr.s_addr == htonl(INADDR_LOOPBACK)
                                                  : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
    sprintf(subject, "%s:%d", is_local ? "localhost" : "other", ntohs(four->sin_port));
  } else {
    return true;
  }
  return allows(operation, subject);
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) {
  if (!allows_address("network-outbound", address.__sockaddr__)) return FAIL(EPERM);
  return REAL(connect)(fd, address.__sockaddr__, length);
}

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) {
  if (!allows_address("network-bind", address.__sockaddr__)) return FAIL(EPERM);
  return REAL(bind)(fd, address.__sockaddr__, length);
}
