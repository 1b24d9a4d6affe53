#include "core/lazy.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "core/work_scope.h"

namespace modelkeep {

BuildTurn::BuildTurn(std::atomic<LazyBuilder>& builder) : builder_(builder) {
  const LazyBuilder self{.process = ::getpid(), .thread = ::gettid()};
  while (true) {
    LazyBuilder seen = builder_;
    // A builder of another process is a thread of our parent, which does not exist on this side of the fork.
    const bool another_thread_builds = seen.process == self.process && seen.thread != self.thread;
    if (!another_thread_builds && builder_.compare_exchange_strong(seen, self)) return;
    // Polling costs little here: a value is built once, and only a slow build has anyone waiting.
    check_cancelled();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace modelkeep
