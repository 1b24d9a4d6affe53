// A GRX file has no table of contents: each tensor's header stands before its data. Opening one therefore
// hops from header to header, and reads nothing in between.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/dtype.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/grx/grx.h"
#include "formats/numbered_tensors.h"
#include "formats/weight_reader.h"

namespace modelkeep::grx {
namespace {

constexpr std::size_t smallest_header = sizeof(std::uint16_t) + sizeof(std::uint64_t);
constexpr std::size_t largest_header = smallest_header + (max_rank * sizeof(std::uint32_t));

struct StoredTensor {
  Shape shape;
  /// Where in the file its doubles start.
  std::size_t offset;
};

/// Reads the start of the file, and returns the number of tensors.
std::uint32_t read_tensor_count(ByteReader& reader) {
  const std::string_view found = text_of(reader.rest()).substr(0, magic.size());
  if (!magic.starts_with(found)) {
    throw UnsupportedFormat(expected_found(in_quotes(magic), in_quotes(found)), reader.place("magic", 0));
  }
  reader.take("magic", magic.size());
  return reader.read<std::uint32_t>("tensor_count", header_order);
}

Shape read_tensor_header(ByteReader& reader) {
  const auto rank = reader.read<std::uint16_t>("rank", header_order);
  if (rank > max_rank) reader.fail("rank", 0, fmt::format("expected at most {}, found {}", max_rank, rank));
  Shape shape(rank);
  for (std::size_t& extent : shape) extent = reader.read<std::uint32_t>("shape", header_order);

  const std::size_t count_start = reader.offset();
  const auto count = reader.read<std::uint64_t>("element_count", header_order);
  const auto product = checked_product(shape);
  if (!product) reader.fail("shape", sizeof(rank), shape_text(shape) + " is too large for any file");
  if (count != *product) {
    reader.fail("element_count", count_start,
                fmt::format("expected {} for shape {}, found {}", *product, shape_text(shape), count));
  }
  if (!byte_size(DType::f64, shape))
    reader.fail("data", reader.offset(), "shape " + shape_text(shape) + " is too large for any file");
  return shape;
}

/// Finds every tensor, and checks that together they fill the file.
class HeaderWalk {
 public:
  explicit HeaderWalk(const Source& source)
      : source_(source), window_(source.head().begin(), source.head().end()) {}

  std::vector<StoredTensor> run() {
    ByteReader start(source_.head());
    const std::uint32_t count = read_tensor_count(start);
    offset_ = start.offset();
    if (count * smallest_header > left())
      refuse_cut_off("tensors",
                     fmt::format("{} of at least {} bytes", counted(count, "tensor"), smallest_header));
    if (count > max_tensors) {
      throw UnsupportedFormat(fmt::format("expected at most {}, found {}", max_tensors, count),
                              start.place("tensor_count", magic.size()));
    }
    std::vector<StoredTensor> tensors;
    while (tensors.size() < count) tensors.push_back(next_tensor(tensors.size()));
    if (left() > 0)
      throw CorruptFile(expected_found("the end of the file", counted(left(), "more byte")),
                        {.offset = offset_});
    return tensors;
  }

 private:
  [[nodiscard]] std::size_t left() const { return source_.size() - offset_; }

  [[noreturn]] void refuse_cut_off(std::string field, std::string_view needed) const {
    throw CorruptFile("the file is cut off: " + expected_found(needed, counted(left(), "byte")),
                      {.offset = offset_, .field = std::move(field)});
  }

  /// The bytes from the present offset on: enough for any header, unless the file ends first.
  std::span<const std::byte> header_bytes() {
    if (offset_ + std::min(largest_header, left()) > window_start_ + window_.size()) {
      check_cancelled();
      window_start_ = offset_;
      window_.resize(std::min(window_.size(), left()));
      source_.read_at(offset_, window_);
    }
    return std::span(window_).subspan(offset_ - window_start_);
  }

  StoredTensor next_tensor(std::size_t index) {
    ByteReader reader(header_bytes());
    const auto scope = reader.enter("tensors", index);
    Shape shape;
    try {
      shape = read_tensor_header(reader);
    } catch (CorruptFile& error) {
      error.relocate({"", offset_ + error.place().offset.value_or(0), error.place().field});
      throw;
    }
    offset_ += reader.offset();
    const std::size_t bytes = byte_size(DType::f64, shape).value();
    if (bytes > left()) refuse_cut_off(reader.place("data", 0).field, counted(bytes, "more byte"));
    return {std::move(shape), std::exchange(offset_, offset_ + bytes)};
  }

  const Source& source_;
  std::size_t offset_ = 0;
  /// A copy of the file from `window_start_` on, which serves many small tensors with one read.
  Bytes window_;
  std::size_t window_start_ = 0;
};

class DoublesStream final : public TensorStream {
 public:
  DoublesStream(const Source& source, std::size_t offset) : source_(source), offset_(offset) {}
  void read(std::span<std::byte> out) override {
    source_.read_at(offset_, out);
    offset_ += out.size();
  }

 private:
  const Source& source_;
  std::size_t offset_;
};

class GrxReader final : public TensorReader {
 public:
  explicit GrxReader(const Source& source) : source_(source), tensors_(HeaderWalk(source).run()) {}

  [[nodiscard]] FileFacts facts() const override {
    return {.kind = "tensors", .version = std::string(only_version)};
  }
  [[nodiscard]] std::size_t count() const override { return tensors_.size(); }
  [[nodiscard]] TensorInfo info(std::size_t position) const override {
    return {DType::f64, tensors_[position].shape};
  }
  [[nodiscard]] Record fields(FunctionRef<Tensor(std::size_t)> tensor_at) const override {
    return numbered_fields(count(), tensor_at);
  }
  [[nodiscard]] std::unique_ptr<TensorStream> stream(std::size_t position) const override {
    return std::make_unique<DoublesStream>(source_, tensors_[position].offset);
  }

  /// One read of the whole file is faster than one for each tensor.
  [[nodiscard]] std::vector<Tensor> read_all(bool /*map*/) const override {
    WeightReader reader(source_);
    std::vector<Tensor> tensors;
    tensors.reserve(count());
    for (const StoredTensor& stored : tensors_) {
      reader.take("header", stored.offset - reader.offset());
      tensors.push_back(reader.take_tensor("data", DType::f64, stored.shape));
    }
    return tensors;
  }

 private:
  const Source& source_;
  std::vector<StoredTensor> tensors_;
};

}  // namespace

std::unique_ptr<TensorReader> open(const Source& source, const LoadOptions& /*options*/) {
  return std::make_unique<GrxReader>(source);
}

}  // namespace modelkeep::grx
