// Preloaded, it makes each sync take 5 ms longer, as on an ordinary disk.
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int slowly(long call, int descriptor) {
  ::usleep(5000);
  return static_cast<int>(::syscall(call, descriptor));
}

} // namespace

extern "C" int fsync(int descriptor) {
  return slowly(SYS_fsync, descriptor);
}

extern "C" int fdatasync(int descriptor) {
  return slowly(SYS_fdatasync, descriptor);
}
