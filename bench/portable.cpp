// Does one piece of work on a safetensors file for run_portable.py, and prints its seconds and by how many
// bytes it raised the process's peak memory.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "io/file_system.h"
#include "modelkeep/file.h"
#include "modelkeep/inspect.h"
#include "modelkeep/verify.h"

namespace {

using namespace modelkeep;

std::uint64_t peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10U;
}

template <class Work>
void measure(const Work& work) {
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const std::uint64_t before = peak_memory();
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{} {}\n", elapsed.count(), peak_memory() - before);
}

void write_and_sync(const Model& model, const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
  for (const Field& field : model.fields().at("tensors").record()) {
    const auto bytes = field.value.tensor().bytes();
    if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
      throw_errno("cannot write", path);
  }
  if (::fsync(file.get()) != 0) throw_errno("cannot sync", path);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const std::string& work = arguments.at(1);
  const std::string& input = arguments.at(2);
  std::optional<Model> model;
  if (work == "load" || work == "map") {
    measure([&] { model = load(input, {.map = work == "map"}); });
  } else if (work == "verify") {
    measure([&] { verify(input); });
  } else if (work == "inspect") {
    measure([&] { return inspect(input); });
  } else if (work == "write") {
    model = load(input);
    measure([&] { write_and_sync(*model, arguments.at(3)); });
  } else {
    model = load(input);
    measure([&] { save(*model, arguments.at(3), {.durable = work == "durable"}); });
  }
}
