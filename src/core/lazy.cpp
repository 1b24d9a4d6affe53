// The lock of a Lazy is one atomic word that names the thread that is building. A thread takes its turn by
// writing its own name there, and it may do so in three cases: nobody is building; the builder is this same
// thread, which a callback has brought back to the value; or the builder is in another process.
//
// The lock only saves work. Should two builds overlap, `Lazy::get` keeps the first value that is finished, so
// it does no harm that a nested turn frees the lock while the outer one is still building.

#include "core/lazy.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "core/work_scope.h"

namespace modelkeep {

BuildTurn::BuildTurn(std::atomic<LazyBuilder>& builder) : builder_(builder) {
  const LazyBuilder self{.process = ::getpid(), .thread = static_cast<int>(::syscall(SYS_gettid))};
  while (true) {
    LazyBuilder seen = builder_;
    // After a fork, the word may still name a thread of the parent. That thread does not exist in the child
    // and will never free the lock, so it is not waited for.
    const bool another_thread_builds = seen.process == self.process && seen.thread != self.thread;
    if (!another_thread_builds && builder_.compare_exchange_strong(seen, self)) return;
    // Polling costs little here: a value is built once, and only a slow build has anyone waiting.
    check_cancelled();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace modelkeep
