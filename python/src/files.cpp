#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "bindings.h"
#include "modelkeep/file.h"
#include "work.h"

namespace modelkeep::python {
namespace {

using std::filesystem::path;

void make_load_options(LoadOptions* self, std::string format, std::string version, std::string type,
                       const nb::bytes& architecture, std::optional<std::string> tag, bool map,
                       std::size_t threads) {
  new (self) LoadOptions{.format = std::move(format),
                         .version = std::move(version),
                         .type = std::move(type),
                         .architecture = {architecture.c_str(), architecture.size()},
                         .tag = std::move(tag),
                         .map = map,
                         .work = Call::options(threads)};
}

void make_save_options(SaveOptions* self, std::string format, std::string version, bool durable, bool sidecar,
                       std::optional<std::string> tag, std::size_t threads) {
  new (self) SaveOptions{.format = std::move(format),
                         .version = std::move(version),
                         .durable = durable,
                         .sidecar = sidecar,
                         .tag = std::move(tag),
                         .work = Call::options(threads)};
}

Model load_bytes(nb::handle array, const LoadOptions& options) {
  const Tensor bytes = to_tensor(array, Hold::borrow);
  return without_gil([&] { return load(bytes.bytes(), options); });
}

nb::object save_bytes(const Model& model, const SaveOptions& options) {
  const auto bytes =
      std::make_shared<const Bytes>(without_gil([&] { return save_to_bytes(model, options); }));
  return to_array(Tensor(DType::u8, {bytes->size()}, bytes->data(), bytes), Access::read_only);
}

}  // namespace

void bind_files(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def("__init__", make_load_options, "format"_a, "version"_a, "type"_a, "architecture"_a, "tag"_a.none(),
           "map"_a, "threads"_a);
  nb::class_<SaveOptions>(module, "SaveOptions")
      .def("__init__", make_save_options, "format"_a, "version"_a, "durable"_a, "sidecar"_a, "tag"_a.none(),
           "threads"_a);
  module.def("load", [](const path& file, const LoadOptions& options) {
    return without_gil([&] { return load(file, options); });
  });
  module.def("save", [](const Model& model, const path& file, const SaveOptions& options) {
    without_gil([&] { save(model, file, options); });
  });
  module.def("load_bytes", load_bytes);
  module.def("save_bytes", save_bytes);
}

}  // namespace modelkeep::python
