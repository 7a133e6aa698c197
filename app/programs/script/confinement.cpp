#include "app/programs/script/confinement.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <system_error>
#include <vector>

namespace holdfast {

namespace {

#if defined(__x86_64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
constexpr std::uint32_t poll_call = SYS_poll;
#elif defined(__aarch64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
constexpr std::uint32_t poll_call = SYS_ppoll;
#else
#error "The script worker's system call filter knows x86-64 and AArch64 only."
#endif

constexpr std::uint32_t harmless_calls[] = {SYS_read,
                                            SYS_write,
                                            poll_call,
                                            SYS_futex,
                                            SYS_mmap,
                                            SYS_munmap,
                                            SYS_mprotect,
                                            SYS_madvise,
                                            SYS_mremap,
                                            SYS_brk,
                                            SYS_rt_sigaction,
                                            SYS_rt_sigprocmask,
                                            SYS_rt_sigreturn,
                                            SYS_rt_sigsuspend,
                                            SYS_sigaltstack,
                                            SYS_clock_gettime,
                                            SYS_clock_nanosleep,
                                            SYS_nanosleep,
                                            SYS_gettimeofday,
                                            SYS_sched_yield,
                                            SYS_sched_getaffinity,
                                            SYS_getpid,
                                            SYS_gettid,
                                            SYS_getrandom,
                                            SYS_getrusage,
                                            SYS_sysinfo,
                                            SYS_set_robust_list,
                                            SYS_rseq,
                                            SYS_restart_syscall,
                                            SYS_exit,
                                            SYS_exit_group};

/// As if the call did not exist, which also makes libc fall back from clone3, whose flags no filter can see.
constexpr std::uint32_t refuse = SECCOMP_RET_ERRNO | ENOSYS;

sock_filter load(std::uint32_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, offset};
}

sock_filter answer(std::uint32_t verdict) {
  return {BPF_RET | BPF_K, 0, 0, verdict};
}

/// Skips the next `count` instructions unless the loaded word passes the test.
sock_filter only_if(std::uint16_t test, std::uint32_t value, std::uint8_t count) {
  return {static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0, count, value};
}

std::vector<sock_filter> filter() {
  std::vector<sock_filter> rules{load(offsetof(seccomp_data, arch)),
                                 {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, architecture},
                                 answer(SECCOMP_RET_KILL_PROCESS),
                                 load(offsetof(seccomp_data, nr))};
  for (const auto call : harmless_calls)
    rules.insert(rules.end(), {only_if(BPF_JEQ, call, 1), answer(SECCOMP_RET_ALLOW)});
  const auto allow_by_first_argument = [&](std::uint32_t call, std::uint16_t test, std::uint32_t value) {
    rules.insert(rules.end(), {only_if(BPF_JEQ, call, 4), load(offsetof(seccomp_data, args)),
                               only_if(test, value, 1), answer(SECCOMP_RET_ALLOW), answer(refuse)});
  };
  // The garbage collector starts threads, and suspends them with a signal.
  allow_by_first_argument(SYS_clone, BPF_JSET, CLONE_THREAD);
  allow_by_first_argument(SYS_tgkill, BPF_JEQ, ::getpid());
  rules.push_back(answer(refuse));
  return rules;
}

} // namespace

void confine_process() {
  // If the machine runs out of memory before the gateway notices, this is the process to lose.
  std::ofstream{"/proc/self/oom_score_adj"} << 1000;
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);

  auto rules = filter();
  const sock_fprog program{static_cast<unsigned short>(rules.size()), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot install the seccomp filter");
}

} // namespace holdfast
