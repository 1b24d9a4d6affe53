// Binds loading, saving and their options for python/modelkeep/_files.py and _options.py.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "bindings.h"
#include "modelkeep/file.h"
#include "values.h"
#include "work.h"

namespace modelkeep::python {
namespace {

using std::filesystem::path;

/// The class of LoadOptions or SaveOptions, with the members that both have. _options.py fills them in.
template <class Options>
nb::class_<Options> bind_options(nb::module_& module, const char* name) {
  return nb::class_<Options>(module, name)
      .def("__init__", [](Options* self) { new (self) Options{.work = Call::options(0)}; })
      .def_rw("format", &Options::format)
      .def_rw("version", &Options::version)
      .def_rw("tag", &Options::tag)
      .def_prop_rw(
          "threads", [](const Options& options) { return options.work.threads; },
          [](Options& options, std::size_t threads) { options.work.threads = threads; });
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
  bind_options<LoadOptions>(module, "LoadOptions")
      .def_rw("type", &LoadOptions::type)
      .def_rw("rounds", &LoadOptions::rounds)
      .def_rw("recover", &LoadOptions::recover)
      .def_rw("map", &LoadOptions::map)
      .def_prop_rw(
          "architecture", [](const LoadOptions& options) { return nb::bytes(options.architecture.c_str()); },
          [](LoadOptions& options, const nb::bytes& text) {
            options.architecture.assign(text.c_str(), text.size());
          });
  bind_options<SaveOptions>(module, "SaveOptions")
      .def_rw("durable", &SaveOptions::durable)
      .def_prop_rw(
          "notes", [](const SaveOptions& options) { return to_tree(options.notes, Access::read_only); },
          [](SaveOptions& options, const nb::dict& tree) { options.notes = to_record(tree, Hold::copy); })
      .def_rw("plain", &SaveOptions::plain)
      .def_rw("shard_size", &SaveOptions::shard_size)
      .def_rw("sidecar", &SaveOptions::sidecar);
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
