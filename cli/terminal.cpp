#include "terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "modelkeep/error.h"

namespace modelkeep::cli {
namespace {

/// The line that progress is drawn on; it is wiped before anything else is printed.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { wipe(); }

  void show(std::string_view activity, std::uint64_t done, std::uint64_t total) {
    if (done >= total) return wipe();
    if (Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + std::chrono::milliseconds(100);
    const double percent = 100.0 * static_cast<double>(done) / static_cast<double>(total);
    (void)std::fputs(fmt::format("\r{} {:3.0f}%\x1b[K", activity, percent).c_str(), stderr);
    drawn_ = true;
  }

  void wipe() {
    if (std::exchange(drawn_, false)) (void)std::fputs("\r\x1b[K", stderr);
  }

 private:
  using Clock = std::chrono::steady_clock;
  // Short work ends before anything is drawn.
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(250);
  bool drawn_ = false;
};

ProgressLine progress_line;

}  // namespace

void print(std::string_view text) {
  progress_line.wipe();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw IoError("cannot write", {errno, std::generic_category()}, "standard output");
  }
}

void complain(std::string_view message) {
  progress_line.wipe();
  (void)std::fputs(fmt::format("modelkeep: {}\n", printable(message)).c_str(), stderr);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

WorkOptions terminal_work(std::string activity, std::size_t threads) {
  WorkOptions work{.threads = threads};
  work.on_warning = [seen =
                         std::make_shared<std::set<std::string, std::less<>>>()](std::string_view message) {
    if (seen->emplace(message).second) complain(fmt::format("warning: {}", message));
  };
  if (::isatty(STDERR_FILENO) == 1) {
    work.on_progress = [activity = std::move(activity)](std::uint64_t done, std::uint64_t total) {
      progress_line.show(activity, done, total);
    };
  }
  return work;
}

}  // namespace modelkeep::cli
