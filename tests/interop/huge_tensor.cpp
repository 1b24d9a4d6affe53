// Saves a tensor of over 4 GiB at the given path for test_safetensors_package.py, and reads it back.

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "modelkeep/file.h"
#include "modelkeep/verify.h"

int main(int argc, char** argv) {
  using namespace modelkeep;
  if (argc != 2) return 2;
  constexpr std::size_t size = (std::size_t{1} << 32U) + 5;
  // Pages that stay zero take no memory.
  const std::shared_ptr<std::uint8_t> memory(static_cast<std::uint8_t*>(std::calloc(size, 1)), &std::free);
  memory.get()[0] = 1;
  memory.get()[std::size_t{1} << 31U] = 2;
  memory.get()[size - 1] = 3;
  const Record record{{"huge", Tensor(DType::u8, {size}, memory.get(), memory)},
                      {"after", std::vector<std::uint8_t>{4, 5}}};
  save(record, argv[1], {.durable = false});
  const bool equal = load(argv[1]).fields() == record && load(argv[1], {.map = true}).fields() == record &&
                     load_tensor(argv[1], "after") == record.at("after").tensor();
  return equal ? 0 : 1;
}
