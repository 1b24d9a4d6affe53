#include "core/lazy.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "core/work_scope.h"

namespace modelkeep {

BuildTurn::BuildTurn(std::atomic<std::uint64_t>& holder) : holder_(holder) {
  const auto process = static_cast<std::uint64_t>(::getpid());
  const std::uint64_t self = process << 32U | static_cast<std::uint32_t>(::gettid());
  while (true) {
    std::uint64_t seen = holder_;
    const bool is_free = seen == self || seen >> 32U != process;
    if (is_free && holder_.compare_exchange_strong(seen, self)) return;
    check_cancelled();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace modelkeep
