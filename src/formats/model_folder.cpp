#include "formats/model_folder.h"

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// In the order in which those libraries prefer them, so that both see the same model in a folder.
constexpr auto model_file_names = std::to_array<std::string_view>({
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "diffusion_pytorch_model.safetensors",
    "diffusion_pytorch_model.safetensors.index.json",
    "adapter_model.safetensors",
});

}  // namespace

Source open_file_or_folder(const std::filesystem::path& path) {
  if (std::optional<Source> file = Source::open_unless(path, {std::errc::is_a_directory}))
    return std::move(*file);
  constexpr std::errc absent = std::errc::no_such_file_or_directory;
  // Saves that turn one file into shards and back always leave one of the first two names, but can move
  // between our looks. So those two are tried in turn for a while. In a store a save is slow beside a look.
  const std::size_t looks = is_url(path) ? 3 : 32;
  for (std::size_t look = 0; look < looks; ++look) {
    if (std::optional<Source> found = Source::open_unless(path / model_file_names.at(look % 2), {absent}))
      return std::move(*found);
  }
  for (const std::string_view name : std::span(model_file_names).subspan(2)) {
    if (std::optional<Source> found = Source::open_unless(path / name, {absent})) return std::move(*found);
  }
  throw IoError(
      "cannot open a folder that has no model.safetensors, pytorch_model.bin or index of their shards",
      std::make_error_code(std::errc::is_a_directory), path.string());
}

}  // namespace modelkeep
