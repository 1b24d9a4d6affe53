// NumPy's .npy file is a header and one array's elements, or, for an array of Python objects, a header and a
// pickle. A .npz file is a zip archive of these. Either opens as a record of its arrays.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error_place.h"
#include "core/sizes.h"
#include "core/text.h"
#include "formats/arrays/view_reader.h"
#include "formats/format.h"
#include "formats/numpy/array_type.h"
#include "formats/numpy/header.h"
#include "formats/numpy/pickled_arrays.h"
#include "formats/pickle/python_types.h"
#include "formats/pickle/unknown_globals.h"
#include "io/zip_archive.h"

namespace modelkeep {
namespace numpy {
namespace {

constexpr std::string_view npy_extension = ".npy";
/// The name of the one array of a .npy file.
constexpr std::string_view lone_name = "array";

class ArrayFile {
 public:
  ArrayFile(const Source& source, arrays::ViewReader& reader)
      : source_(source), reader_(reader), translator_(graph_) {
    know_pickled_arrays(translator_, false);
  }

  [[nodiscard]] const pickle::Translator& translator() const { return translator_; }

  /// The array in the part at `index`.
  Value array(std::size_t index, const std::string& name) {
    const FilePart& part = reader_.part(index);
    PartStream stream(source_, part);
    const Header header = read_header(stream);
    if (header.description == "|O" || header.description == "|O8") return objects(part, header);

    const std::optional<ArrayType> type = array_type(header.description);
    if (!type) {
      throw UnsupportedFormat(fmt::format("an array of dtype {} cannot be held; convert it with `astype`",
                                          in_quotes(header.description)));
    }
    const auto strides = header.fortran_order ? arrays::column_major_strides : arrays::row_major_strides;
    arrays::View view{type->element, header.shape, strides(header.shape), header.size};
    const std::size_t needed = arrays::checked_info(view, any_extent).bytes();
    if (needed != stream.remaining()) {
      throw CorruptFile(fmt::format(
          "the {}: {}", needed > stream.remaining() ? "file is cut off" : "array has bytes after it",
          expected_found(counted(needed, "byte") + " of data", std::to_string(stream.remaining()))));
    }
    if (!type->is_text()) return type->array_of(reader_.add(index, std::move(view), name));
    reader_.allowance().spend(needed + (sizeof(std::string) * (needed / type->element.bytes)));
    return text_tensor(arrays::copy_view(view, {read_part(source_, part).get(), part.size}));
  }

  /// An entry of an archive that is no array.
  Value other_entry(std::size_t index) {
    const FilePart& part = reader_.part(index);
    reader_.allowance().spend(part.size);
    return pickle::bytes_value(text_of({read_part(source_, part).get(), part.size}));
  }

 private:
  Value objects(const FilePart& part, const Header& header) {
    graph_.allow_for(part.size, part.deflated_size.value_or(part.size));
    ByteReader bytes({pickles_.emplace_back(read_part(source_, part)).get(), part.size});
    bytes.take("header", header.size);
    const pickle::Node& root = graph_.read(bytes);
    bytes.expect_end();
    return translator_.value(root);
  }

  const Source& source_;
  arrays::ViewReader& reader_;
  std::vector<std::shared_ptr<const std::byte>> pickles_;
  pickle::Graph graph_;
  pickle::Translator translator_;
};

std::unique_ptr<TensorReader> open_arrays(const Source& source, const LoadOptions& options) {
  const bool archive = starts_like_zip(source);
  const auto whole_file = [&] {
    return FilePart{fmt::format("{}{}", lone_name, npy_extension), source.size(),
                    [] { return std::uint64_t{0}; }};
  };
  std::vector<FilePart> parts = archive ? zip_entries(source) : std::vector{whole_file()};
  const std::size_t count = parts.size();
  auto reader = std::make_unique<arrays::ViewReader>(source, std::move(parts));
  ArrayFile file(source, *reader);
  Record fields;
  pickle::name_globals_on_failure(file.translator(), [&] {
    for (std::size_t index = 0; index < count; ++index) {
      std::string name = reader->part(index).name;
      const bool is_array = name.ends_with(npy_extension);
      if (is_array) name.resize(name.size() - npy_extension.size());
      try {
        if (fields.contains(name)) throw CorruptFile("two entries have this name");
        fields.set(name, is_array ? file.array(index, name) : file.other_entry(index));
      } catch (Error& error) {
        if (archive) nest_field(error, name);
        throw;
      }
    }
  });
  reader->complete({.kind = "record",
                    .version = archive ? "npz" : "npy",
                    .has_checksum = archive,
                    .not_run = pickle::report_unknown_globals(file.translator(), source)},
                   std::move(fields), options.limits);
  return reader;
}

Match match_arrays(const Source& source) {
  if (starts_like_zip(source))
    return first_zip_name(source).ends_with(npy_extension) ? Match::certain : Match::no;
  // The magic's first byte alone could start a file of any format.
  return source.size() > 1 ? match_magic(source, npy_magic) : Match::no;
}

}  // namespace
}  // namespace numpy

Format numpy_format() {
  return {.name = "numpy",
          .match = numpy::match_arrays,
          .decode = decode_with<numpy::open_arrays>,
          .open = numpy::open_arrays};
}

}  // namespace modelkeep
