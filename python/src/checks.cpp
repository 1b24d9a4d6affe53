// Binds verify, inspect, load_tensor, diff and convert for python/modelkeep/_checks.py and _convert.py.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "bindings.h"
#include "modelkeep/convert.h"
#include "modelkeep/diff.h"
#include "modelkeep/inspect.h"
#include "modelkeep/verify.h"
#include "text.h"
#include "values.h"
#include "work.h"

namespace modelkeep::python {
namespace {

using std::filesystem::path;

nb::tuple verify_file(const path& file, const LoadOptions& options) {
  const Verification found = without_gil([&] { return verify(file, options); });
  return nb::make_tuple(to_str(found.format), to_str(found.version), to_str(found.type), found.checksummed,
                        found.replayed_rows);
}

nb::str inspect_file(const path& file, bool stats, bool html, const LoadOptions& options) {
  return to_str(without_gil([&] { return inspect(file, {.stats = stats, .load = options, .html = html}); }));
}

nb::str summary_of(const Model& model) {
  return to_str(without_gil([&] { return summary_html(model); }));
}

nb::object load_one(const path& file, const nb::str& name, const LoadOptions& options) {
  const std::string wanted = from_str(name);
  return to_tree(without_gil([&] { return load_tensor(file, wanted, options); }), Access::read_only);
}

nb::list to_tuples(const std::vector<Difference>& differences) {
  nb::list list;
  for (const Difference& difference : differences)
    list.append(nb::make_tuple(to_str(difference.field), to_str(difference.description), difference.largest));
  return list;
}

nb::list diff_models(const Model& first, const Model& second, double rtol, double atol, std::size_t threads) {
  const DiffOptions options{.rtol = rtol, .atol = atol, .work = Call::options(threads)};
  return to_tuples(without_gil([&] { return diff(first, second, options); }));
}

nb::list diff_paths(const path& first, const path& second, double rtol, double atol,
                    const LoadOptions& reading) {
  return to_tuples(
      without_gil([&] { return diff_files(first, second, {.rtol = rtol, .atol = atol}, reading); }));
}

void convert_file(const path& input, const path& output, const LoadOptions& reading,
                  const SaveOptions& writing) {
  without_gil([&] { convert(input, output, reading, writing); });
}

}  // namespace

void bind_checks(nb::module_& module) {
  module.def("verify", verify_file);
  module.def("inspect", inspect_file);
  module.def("summary_html", summary_of);
  module.def("load_tensor", load_one);
  module.def("diff", diff_models);
  module.def("diff_files", diff_paths);
  module.def("convert", convert_file);
}

}  // namespace modelkeep::python
