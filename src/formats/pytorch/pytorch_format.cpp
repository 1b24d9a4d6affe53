// The files of `torch.save`, opened as the record that saving the same state with modelkeep would have
// stored.

#include <algorithm>
#include <utility>

#include "formats/format.h"
#include "formats/numpy/pickled_arrays.h"
#include "formats/pickle/python_types.h"
#include "formats/pickle/unknown_globals.h"
#include "formats/pytorch/tensors.h"
#include "io/zip_archive.h"

namespace modelkeep {
namespace pytorch {
namespace {

std::unique_ptr<TensorReader> open_saved(const Source& source, const LoadOptions& options) {
  const bool zipped = starts_like_zip(source);
  SavedFile file;
  pickle::Graph graph;
  pickle::Translator translator(graph);
  TensorMaker tensors(translator);
  know_other_types(translator);
  numpy::know_pickled_arrays(translator, false);

  std::unique_ptr<arrays::ViewReader> reader;
  Record fields;
  pickle::name_globals_on_failure(translator, [&] {
    (zipped ? read_zip_form : read_legacy_form)(source, graph, file);
    reader = std::make_unique<arrays::ViewReader>(source, std::move(file.parts));
    tensors.use(file, *reader);
    const bool has_tensors = !file.storages.empty();
    if (has_tensors) numpy::know_pickled_arrays(translator, true);
    fields = pickle::fields_of(translator, *file.root, has_tensors);
  });
  if (tensors.dropped_attributes())
    warn_about(source, "the Python attributes that some tensors had of their own are left out");
  reader->complete({.kind = "record",
                    .version = zipped ? "zip" : "legacy",
                    .has_checksum = file.has_checksums,
                    .not_run = pickle::report_unknown_globals(translator, source)},
                   std::move(fields), options.limits);
  return reader;
}

Match match_saved(const Source& source) {
  return std::max(match_zip_form(source), match_legacy_form(source));
}

}  // namespace
}  // namespace pytorch

Format pytorch_format() {
  return {.name = "pytorch",
          .match = pytorch::match_saved,
          .decode = decode_with<pytorch::open_saved>,
          .open = pytorch::open_saved};
}

}  // namespace modelkeep
