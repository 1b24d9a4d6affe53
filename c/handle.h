#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "modelkeep/c.h"
#include "modelkeep/model.h"

struct modelkeep_model {  // NOLINT(readability-identifier-naming)
  modelkeep::Model model;

  /// Guards the members below, which are made on first use. Running the model needs none of them.
  mutable std::mutex mutex = {};
  mutable std::shared_ptr<const modelkeep_description> description = {};
  mutable std::string summary = {};
};
