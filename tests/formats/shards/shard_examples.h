#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "modelkeep/file.h"
#include "support/files.h"

namespace modelkeep::testing {

/// A flat set of `count` tensors "w0", "w1"... of 8 bytes each, whose values depend on `seed`.
inline Model flat_model(std::size_t count, double seed) {
  Record tensors;
  for (std::size_t i = 0; i < count; ++i)
    tensors.set("w" + std::to_string(i), std::vector{seed + static_cast<double>(i)});
  return {"tensors", {{"tensors", tensors}, {"metadata", Record{{"format", "pt"}}}}};
}

inline const std::string index_name = "model.safetensors.index.json";

inline std::string shard_name(int shard, int count) {
  return "model-0000" + std::to_string(shard) + "-of-0000" + std::to_string(count) + ".safetensors";
}

}  // namespace modelkeep::testing
