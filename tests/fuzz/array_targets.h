#pragma once

#include <cstddef>
#include <span>

// Fuzz targets for the files of PyTorch and NumPy.
namespace modelkeep::fuzz {

/// Takes the input as a whole file of the format.
void open_arrays(std::span<const std::byte> input, const char* format);

/// Also tries the archive with its CRCs cleared, so that changes to the entries reach the code that reads
/// them.
void open_pytorch_zip(std::span<const std::byte> input);

/// Takes the input as the pickle of a PyTorch file, and supplies whatever storages it refers to.
void open_pickle(std::span<const std::byte> input);

}  // namespace modelkeep::fuzz
