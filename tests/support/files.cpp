#include "support/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "core/text.h"
#include "io/json.h"

namespace modelkeep::testing {

namespace fs = std::filesystem;

fs::path fixture_path(const fs::path& relative) {
  return fs::path(MODELKEEP_ROOT) / "tests" / "fixtures" / relative;
}

std::vector<fs::path> fixture_files(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(fixture_path(folder))) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  if (paths.empty()) throw std::runtime_error("no fixtures in " + folder.string());
  std::ranges::sort(paths);
  return paths;
}

Bytes read_bytes(const fs::path& path) {
  Bytes bytes(fs::file_size(path));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

std::string read_text(const fs::path& path) { return std::string(text_of(read_bytes(path))); }

Value read_json(const fs::path& path) { return parse_json(read_text(path)); }

void write_bytes(const fs::path& path, std::span<const std::byte> bytes) { write_text(path, text_of(bytes)); }

void write_text(const fs::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << text << std::flush;
}

ScratchFolder::ScratchFolder() {
  std::string name = (fs::temp_directory_path() / "modelkeep-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator(path_)) found.push_back(entry.path().filename().string());
  std::ranges::sort(found);
  return found;
}

}  // namespace modelkeep::testing
