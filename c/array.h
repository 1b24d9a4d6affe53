#pragma once

#include <string>
#include <vector>

#include "modelkeep/c.h"
#include "modelkeep/tensor.h"

namespace modelkeep::c {

/// A Tensor as C sees it. The members of the base point into this object.
class Array : public modelkeep_array {
 public:
  /// Widens the dtypes that C has no code for.
  explicit Array(Tensor tensor);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() = default;

 private:
  Tensor tensor_;
  std::vector<modelkeep_text> texts_;
};

inline modelkeep_text text_of(const std::string& text) { return {text.c_str(), text.size()}; }

}  // namespace modelkeep::c
