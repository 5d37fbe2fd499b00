// What seccomp must deny where there are no namespaces, beyond what it denies everywhere.
import type { SeccompRule } from "../../../os/seccomp.ts";
import { AF_UNIX, ALWAYS, NO_DATAGRAM_PAIRS, SOCK_STREAM, SOCKET_TYPE } from "../seccomp.ts";

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const [IPPROTO_TCP, MSG_FASTOPEN] = [6, 0x20000000];

export type NetworkMode = "none" | "ports" | "loopback" | "open";

const family = (is: number): SeccompRule["when"] => [{ argument: 0, is }];
const INTERNET = [AF_INET, AF_INET6];

// Landlock's network rules hold for plain TCP only.
const ONLY_TCP = INTERNET.flatMap((is): SeccompRule[] => [
  {
    call: "socket",
    when: [
      { argument: 0, is },
      { ...SOCKET_TYPE, isNot: SOCK_STREAM },
    ],
    errno: "EACCES",
  },
  {
    call: "socket",
    when: [
      { argument: 0, is },
      { argument: 2, isNot: 0 },
      { argument: 2, isNot: IPPROTO_TCP },
    ],
    errno: "EACCES",
  },
]);

// prettier-ignore
const NETWORK: Record<NetworkMode, SeccompRule[]> = {
  none: INTERNET.map((is) => ({ call: "socket", when: family(is), errno: "EACCES" })),
  ports: [
    ...ONLY_TCP,
    // listen() binds a port by itself, and Fast Open connects, both unseen by Landlock.
    { call: "listen", errno: "EACCES" },
    { call: "sendto", when: [{ argument: 3, mask: MSG_FASTOPEN, isNot: 0 }] },
    { call: "sendmsg", when: [{ argument: 2, mask: MSG_FASTOPEN, isNot: 0 }] },
    { call: "sendmmsg", when: [{ argument: 3, mask: MSG_FASTOPEN, isNot: 0 }] },
  ],
  loopback: [...ONLY_TCP, ...INTERNET.map((is): SeccompRule => ({ call: "socket", when: family(is), brokered: true }))],
  open: [],
};

// prettier-ignore
const SYSTEM_V: SeccompRule[] = (["shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl"] as const).map((call) => ({ call }));

export function landlockSeccompRules(network: NetworkMode, sharesMemory: boolean): SeccompRule[] {
  return [
    ...ALWAYS,
    // No rule tells a socket of the sandbox from one of the host. Netlink lists the interfaces, as resolvers do.
    { call: "socket", when: family(AF_UNIX), errno: "EACCES" },
    { call: "socket", when: [...INTERNET, AF_NETLINK].map((isNot) => ({ argument: 0, isNot })) },
    {
      call: "socket",
      when: [
        { argument: 0, is: AF_NETLINK },
        { argument: 2, isNot: 0 },
      ],
    },
    NO_DATAGRAM_PAIRS,
    // A limit on another process, such as the supervisor, could kill it.
    { call: "prlimit64", when: [{ argument: 0, isNot: 0 }] },
    ...NETWORK[network],
    ...(sharesMemory ? [] : SYSTEM_V),
  ];
}
