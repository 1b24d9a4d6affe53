#include "io/waiting.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "core/work_scope.h"

namespace modelkeep {
namespace {

bool wait_for_event(int descriptor, short event,
                    std::chrono::milliseconds patience = std::chrono::milliseconds::max()) {
  constexpr std::chrono::milliseconds turn(50);
  pollfd watched{.fd = descriptor, .events = event, .revents = 0};
  for (;; patience -= turn) {
    check_cancelled();
    const int ready = ::poll(&watched, 1, static_cast<int>(std::min(turn, patience).count()));
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
    if (patience <= turn) return false;
  }
}

}  // namespace

Descriptor open_cancellably(const std::filesystem::path& path, int flags) {
  while (true) {
    Descriptor file(file_system().open(path, flags | O_NONBLOCK, 0));
    if (file) return file;
    // ENXIO is a pipe that nobody reads yet, and EWOULDBLOCK a file that a file server must first release.
    const int reason = errno;
    std::error_code unknown;
    if (reason != EWOULDBLOCK && (reason != ENXIO || !std::filesystem::is_fifo(path, unknown))) {
      errno = reason;
      return file;
    }
    pause_briefly();
  }
}

void wait_until_readable(int descriptor) { wait_for_event(descriptor, POLLIN); }
void wait_until_writable(int descriptor) { wait_for_event(descriptor, POLLOUT); }
bool becomes_readable(int descriptor, std::chrono::milliseconds patience) {
  return wait_for_event(descriptor, POLLIN, patience);
}

void pause_briefly() {
  check_cancelled();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

}  // namespace modelkeep
