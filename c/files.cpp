// Loading and verifying.

#include <cstddef>
#include <memory>

#include "arguments.h"
#include "call.h"
#include "handle.h"
#include "modelkeep/file.h"
#include "modelkeep/verify.h"

namespace modelkeep::c {
namespace {

LoadOptions load_options(const modelkeep_load_options* given, Call& call) {
  const auto options = read_options(given, offsetof(modelkeep_load_options, rounds) + sizeof(const char*));
  const auto text = [](const char* option) { return option == nullptr ? "" : option; };
  return {.format = text(options.format),
          .version = text(options.version),
          .type = text(options.type),
          .architecture = text(options.architecture),
          .work = call.work(options.threads),
          .rounds = text(options.rounds)};
}

/// `source` gives the first argument of `load`.
template <class Source>
modelkeep_code load_from(const Source& source, const modelkeep_load_options* options, modelkeep_model** model,
                         modelkeep_report** report) noexcept {
  clear(model);
  return guarded(report, [&](Call& call) {
    required(model, "model");
    *model = std::make_unique<modelkeep_model>(load(source(), load_options(options, call))).release();
  });
}

}  // namespace
}  // namespace modelkeep::c

using namespace modelkeep::c;

modelkeep_code modelkeep_load(const char* path, const modelkeep_load_options* options,
                              modelkeep_model** model, modelkeep_report** report) {
  return load_from([&] { return std::filesystem::path(required(path, "path")); }, options, model, report);
}

modelkeep_code modelkeep_load_bytes(const void* bytes, size_t size, const modelkeep_load_options* options,
                                    modelkeep_model** model, modelkeep_report** report) {
  const auto source = [&] { return elements(static_cast<const std::byte*>(bytes), size, "bytes"); };
  return load_from(source, options, model, report);
}

void modelkeep_model_free(modelkeep_model* model) { delete model; }

modelkeep_code modelkeep_verify(const char* path, const modelkeep_load_options* options, int32_t* checksummed,
                                size_t* replayed_rows, modelkeep_report** report) {
  clear(checksummed, replayed_rows);
  return guarded(report, [&](Call& call) {
    const auto found = modelkeep::verify(required(path, "path"), load_options(options, call));
    if (checksummed != nullptr) *checksummed = found.checksummed ? 1 : 0;
    if (replayed_rows != nullptr) *replayed_rows = found.replayed_rows;
  });
}
