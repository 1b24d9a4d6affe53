#include "io/companion_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/signals.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/checksum.h"
#include "io/file_attributes.h"
#include "io/file_sink.h"
#include "io/folders.h"
#include "io/paths.h"
#include "io/waiting.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

/// What a journal holds. On disk it is three checksums, each on a line of its own, and then `new_text`. The
/// first checksum covers all that follows it, so a journal that was written only in part says nothing.
struct JournalEntry {
  std::string main_checksum;
  std::string old_text_checksum;
  std::string new_text;
};

constexpr std::size_t checksum_line_bytes = 17;
constexpr std::size_t max_journal_bytes = (3 * checksum_line_bytes) + max_companion_bytes;

std::string checksum_line(std::uint64_t checksum) { return fmt::format("{:016x}\n", checksum); }
std::string checksum_line(std::string_view text) { return checksum_line(checksum_of(bytes_of(text))); }

/// Tells an absent companion from an empty one.
std::string checksum_of_companion(const std::optional<std::string>& text) {
  return checksum_line(text ? "+" + *text : "");
}

std::string journal_text(const JournalEntry& entry) {
  const std::string body = entry.main_checksum + entry.old_text_checksum + entry.new_text;
  return checksum_line(body) + body;
}

std::optional<JournalEntry> parse_journal(const std::string& text) {
  constexpr std::size_t line = checksum_line_bytes;
  if (text.size() < 3 * line || !text.starts_with(checksum_line(text.substr(line)))) return std::nullopt;
  return JournalEntry{text.substr(line, line), text.substr(2 * line, line), text.substr(3 * line)};
}

fs::path journal_path(const fs::path& companion) {
  return hidden_beside(follow_links(companion).path, ".modelkeep-pending");
}

std::string read_start(int descriptor, std::size_t max_bytes, const fs::path& path) {
  Bytes bytes(max_bytes);
  std::size_t size = 0;
  while (size < max_bytes) {
    const ssize_t count = file_system().read_at(descriptor, size, std::span(bytes).subspan(size));
    if (count < 0) throw_errno("cannot read", path.string());
    if (count == 0) break;
    size += static_cast<std::size_t>(count);
  }
  return std::string(text_of(std::span(bytes).first(size)));
}

std::optional<std::string> read_if_present(const fs::path& path, std::size_t max_bytes) {
  if (is_url(path)) {
    const std::optional<Source> source =
        Source::open_unless(path, {std::errc::no_such_file_or_directory, std::errc::is_a_directory});
    if (!source) return std::nullopt;
    Bytes start(std::min(source->size(), max_bytes));
    source->read_at(0, start);
    return std::string(text_of(start));
  }
  std::error_code unreadable;
  const fs::file_status status = fs::status(path, unreadable);
  if (unreadable == std::errc::io_error) throw IoError("cannot open", unreadable, path.string());
  if (!fs::exists(status)) return std::nullopt;
  // A journal that is still empty may not yet have the permissions that would let us open it.
  if (!fs::is_regular_file(status) || fs::file_size(path, unreadable) == 0) return "";
  const Descriptor file = open_cancellably(path, O_RDONLY);
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw_errno("cannot open", path.string());
  return read_start(file.get(), max_bytes, path);
}

bool applies_to(const JournalEntry& entry, const Source& main, const std::optional<std::string>& stored) {
  return entry.old_text_checksum == checksum_of_companion(stored) &&
         entry.main_checksum == checksum_line(checksum_of(main.bytes()));
}

/// Passes bytes on, and takes their checksum on the way.
class ChecksummingSink final : public ByteSink {
 public:
  ChecksummingSink(ByteSink& next, RunningChecksum& checksum) : next_(next), checksum_(checksum) {}

  void write(std::span<const std::byte> bytes) override {
    checksum_.add(bytes);
    next_.write(bytes);
  }
  void reserve(std::uint64_t total) override { next_.reserve(total); }

 private:
  ByteSink& next_;
  RunningChecksum& checksum_;
};

/// The journal of one pair, open and locked. While it is, signals to this thread wait: Ctrl-C should not part
/// the two files, because other programs that read them know nothing of the journal.
class Journal {
 public:
  /// Waits for any other save of the pair.
  Journal(const fs::path& companion, bool durable) : path_(journal_path(companion)), durable_(durable) {
    while (!try_lock()) {
      signals_.reset();
      pause_briefly();
    }
  }
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() {
    if (!needed_) file_system().remove(path_);
    // Closing alone would leave the lock with any child that was forked meanwhile.
    file_system().lock(file_.get(), LOCK_UN);
  }

  /// What an earlier save left, if it stopped half way.
  [[nodiscard]] std::string read() const { return read_start(file_.get(), max_journal_bytes, path_); }

  /// Empties the journal, which is then removed with this object.
  void clear() {
    if (::ftruncate(file_.get(), 0) != 0) throw_errno("cannot write", path_.string());
    needed_ = false;
    if (durable_) sync_file(file_.get(), path_.string());
  }

  /// Fills the empty journal. Whoever may read `main` may read it.
  void write(const JournalEntry& entry, const fs::path& main) {
    if (!has_lock_) {
      warn(fmt::format(
          "{}: this file system has no locks, so take care that only one program saves it at a time",
          main.string()));
    }
    struct stat status = {};
    if (::stat(main.c_str(), &status) == 0) {
      status.st_mode |= S_IRUSR | S_IWUSR;
      copy_attributes(main, status, file_.get(), path_.string());
    }
    FileSink sink(file_.get(), path_.string(), FileSink::Target::file);
    sink.write_text(journal_text(entry));
    sink.flush();
    if (!durable_) return;
    sync_file(file_.get(), path_.string());
    sync_folder(folder_of(path_));
  }

  /// Whether the file must outlive this object, because the pair is wrong without it.
  void set_needed(bool needed) { needed_ = needed; }

 private:
  bool try_lock() {
    signals_.emplace();
    file_ = Descriptor(file_system().open(path_, O_RDWR | O_CREAT | O_NOFOLLOW, DEFFILEMODE));
    if (!file_) throw_errno("cannot create", path_.string());
    has_lock_ = file_system().lock(file_.get(), LOCK_EX | LOCK_NB) == 0;
    if (!has_lock_ && errno == EWOULDBLOCK) return false;
    // The save before may have removed the file between our opening and our locking it.
    struct stat opened = {};
    struct stat named = {};
    if (::fstat(file_.get(), &opened) != 0) throw_errno("cannot create", path_.string());
    needed_ = opened.st_size > 0;
    return !has_lock_ || (::stat(path_.c_str(), &named) == 0 && named.st_ino == opened.st_ino);
  }

  std::optional<SignalsBlocked> signals_;
  fs::path path_;
  bool durable_;
  Descriptor file_;
  bool has_lock_ = false;
  bool needed_ = false;
};

void finish_earlier_save(Journal& journal, const fs::path& main, const fs::path& companion, bool durable) {
  const std::string text = journal.read();
  if (text.empty()) return;
  const std::optional<JournalEntry> entry = parse_journal(text);
  std::error_code absent;
  if (entry && fs::exists(main, absent) &&
      applies_to(*entry, Source::open(main), stored_companion(companion))) {
    write_atomically(companion, durable, [&](ByteSink& sink) { sink.write_text(entry->new_text); });
  } else if (durable) {
    // That save may have stopped between renaming the companion and syncing its folder.
    sync_folder(folder_of(journal_path(companion)));
  }
  journal.clear();
}

}  // namespace

std::optional<std::string> stored_companion(const fs::path& companion) {
  return read_if_present(companion, max_companion_bytes + 1);
}

bool has_companion(const fs::path& companion) {
  if (is_url(companion))
    return entry_type(journal_path(companion)) == EntryType::file || entry_type(companion) == EntryType::file;
  std::error_code unreadable;
  return fs::exists(journal_path(companion), unreadable) || fs::exists(companion, unreadable);
}

std::optional<std::string> read_companion(const Source& main, const fs::path& companion) {
  // The journal is read first, because a save that is running removes it only after the companion is right.
  const auto entry = parse_journal(read_if_present(journal_path(companion), max_journal_bytes).value_or(""));
  std::optional<std::string> text = stored_companion(companion);
  if (entry && applies_to(*entry, main, text)) text = entry->new_text;
  if (text) main.expect_not_replaced();
  return text;
}

void write_with_companion(const fs::path& main, const fs::path& companion, bool durable,
                          FunctionRef<void(ByteSink&)> produce,
                          FunctionRef<std::string(const std::optional<std::string>&)> next_text) {
  RunningChecksum checksum;
  StagedFile new_main(main, durable, [&](ByteSink& sink) {
    ChecksummingSink checksumming(sink, checksum);
    produce(checksumming);
  });

  Journal journal(companion, durable);
  // The rest is short, and a callback that saved this pair again would wait for our lock for ever.
  const WorkOptions never_stop{.should_stop = [] { return false; }};
  const WorkScope scope(never_stop);
  finish_earlier_save(journal, main, companion, durable);
  const std::optional<std::string> old_text = stored_companion(companion);
  const std::string new_text = next_text(old_text);
  if (new_text == old_text) return new_main.commit();

  // Everything that needs room on the disk comes before the first rename.
  StagedFile new_companion(companion, durable, [&](ByteSink& sink) { sink.write_text(new_text); });
  journal.write({checksum_line(checksum.value()), checksum_of_companion(old_text), new_text}, main);
  journal.set_needed(true);
  try {
    new_main.commit();
    new_companion.commit();
  } catch (const IoError& error) {
    journal.set_needed(new_main.is_in_place());
    if (!new_main.is_in_place() || new_companion.is_in_place()) throw;
    throw IoError(
        "the model is saved, but its sidecar is not; modelkeep reads the pair correctly, but save "
        "again before another program does",
        error.code(), companion.string());
  }
  journal.set_needed(false);
}

}  // namespace modelkeep
