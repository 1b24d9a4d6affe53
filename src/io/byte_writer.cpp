#include "io/byte_writer.h"

#include <utility>

#include "modelkeep/error.h"

namespace modelkeep {

void ByteWriter::put(std::span<const std::byte> bytes) {
  constexpr std::size_t gathered = std::size_t{64} << 10U;
  if (pending_.size() + bytes.size() > gathered) flush();
  if (bytes.size() > gathered) {
    sink_->write(bytes);
  } else {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  }
}

void ByteWriter::refuse(std::string_view field, std::string problem) const {
  throw UnsupportedFormat(std::move(problem), {.field = path_.of(field)});
}

void ByteWriter::flush() {
  if (!pending_.empty()) sink_->write(pending_);
  pending_.clear();
}

}  // namespace modelkeep
