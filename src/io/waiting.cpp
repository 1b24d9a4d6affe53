#include "io/waiting.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "core/work_scope.h"

namespace modelkeep {
namespace {

void wait_for_event(int descriptor, short event) {
  constexpr int turn_milliseconds = 50;
  pollfd watched{.fd = descriptor, .events = event, .revents = 0};
  while (true) {
    check_cancelled();
    const int ready = ::poll(&watched, 1, turn_milliseconds);
    if (ready > 0 || (ready < 0 && errno != EINTR)) return;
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

void pause_briefly() {
  check_cancelled();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

}  // namespace modelkeep
