// Writes a GRX file, a piece of a tensor at a time. Other real numbers are widened to doubles on the way.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/dtype.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/grx/grx.h"
#include "io/byte_writer.h"
#include "io/leaves.h"
#include "models/network/network.h"
#include "models/network/tensor_order.h"

namespace modelkeep::grx {
namespace {

/// Whether every integer has few enough significant bits to become a double unchanged.
template <class Integer>
bool doubles_hold(const TensorView& tensor) {
  return std::ranges::all_of(tensor.values<Integer>(), [](Integer value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = std::cmp_less(value, 0) ? 0 - bits : bits;
    return 64 - std::countl_zero(magnitude) - std::countr_zero(magnitude) <=
           std::numeric_limits<double>::digits;
  });
}

void check_fits(const ByteWriter& writer, std::string_view name, const TensorInfo& tensor) {
  if (!is_real(tensor.dtype)) writer.refuse(name, "GRX stores doubles, which cannot hold " + tensor.text());
  for (const std::size_t extent : tensor.shape) {
    if (!std::in_range<std::uint32_t>(extent))
      writer.refuse(name, fmt::format("GRX stores extents in 32 bits, which cannot hold {}", extent));
  }
}

void write_tensor_header(ByteWriter& writer, const TensorInfo& tensor) {
  writer.write(static_cast<std::uint16_t>(tensor.shape.size()), header_order);
  for (const std::size_t extent : tensor.shape)
    writer.write(static_cast<std::uint32_t>(extent), header_order);
  writer.write(std::uint64_t{tensor.size()}, header_order);
}

void write_as_doubles(ByteWriter& writer, std::string_view name, const TensorView& piece) {
  if (piece.dtype() == DType::f64) return writer.put(piece.bytes());
  if ((piece.dtype() == DType::i64 && !doubles_hold<std::int64_t>(piece)) ||
      (piece.dtype() == DType::u64 && !doubles_hold<std::uint64_t>(piece))) {
    writer.refuse(name, "GRX stores doubles, which cannot hold these integers exactly");
  }
  constexpr std::size_t block_size = std::size_t{1} << 16U;
  std::vector<double> block;
  for (std::size_t first = 0; first < piece.size(); first += block_size) {
    block.resize(std::min(block_size, piece.size() - first));
    copy_as_doubles(piece, first, block);
    writer.put(std::as_bytes(std::span(block)));
  }
}

void write_tensors(const Contents& contents, const Record& tensors, ByteSink& sink) {
  ByteWriter writer(sink);
  if (tensors.size() > max_tensors) {
    writer.refuse("tensors", fmt::format("expected at most {}, found {}", max_tensors, tensors.size()));
  }
  const auto scope = writer.enter("tensors");
  std::uint64_t elements = 0;
  for (const Field& field : tensors) {
    const TensorRef tensor = contents.tensor(field.value.tensor());
    check_fits(writer, field.name, tensor);
    elements += tensor.size();
  }
  // What goes into a pipe cannot be taken back, and GRX itself accepts a file that is cut off.
  const TensorReader* input = contents.reader();
  if (input != nullptr && !sink.can_write_at() && input->facts().has_checksum) input->check();

  writer.put(bytes_of(magic));
  writer.write(static_cast<std::uint32_t>(tensors.size()), header_order);
  ElementProgress progress(elements);
  PieceReader pieces(contents);
  for (const Field& field : tensors) {
    const TensorRef tensor = contents.tensor(field.value.tensor());
    write_tensor_header(writer, tensor);
    pieces.start(tensor);
    do {
      const TensorView piece = pieces.next();
      write_as_doubles(writer, field.name, piece);
      progress.advance(piece.size());
    } while (!pieces.done());
  }
  writer.flush();
}

}  // namespace

void encode(const Contents& contents, const SaveOptions& options, ByteSink& sink) {
  if (!options.version.empty() && options.version != only_version) {
    throw UnsupportedFormat(expected_found(only_version, in_quotes(options.version)), {.field = "version"});
  }
  const Model weights = network::weights_of(contents.outline());
  const Record& tensors = weights.fields().at("tensors").record();
  write_tensors(contents, tensors, sink);
  if (weights.fields().contains("metadata"))
    warn("a GRX file has no place for the metadata, which is left out");
  if (network::has_statistics(contents.outline()))
    warn("a GRX file has no place for BatchNorm1d's running statistics, which are left out");
  if (const auto warning = network::warning_if_sorted_by_name(tensors)) warn(*warning);
}

}  // namespace modelkeep::grx
