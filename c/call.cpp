#include "call.h"

#include <list>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "modelkeep/error.h"

namespace modelkeep::c {
namespace {

/// Needs no memory of its own, and so is never freed.
constinit modelkeep_report no_memory = {
    .error = "out of memory", .row = 0, .warning_count = 0, .warnings = nullptr};

modelkeep_code code_of(ErrorCategory category) {
  switch (category) {
    case ErrorCategory::io: return MODELKEEP_IO_ERROR;
    case ErrorCategory::unsupported_format: return MODELKEEP_UNSUPPORTED_FORMAT;
    case ErrorCategory::corrupt_file: return MODELKEEP_CORRUPT_FILE;
    case ErrorCategory::structure_mismatch: return MODELKEEP_STRUCTURE_MISMATCH;
    case ErrorCategory::shape_mismatch: return MODELKEEP_SHAPE_MISMATCH;
    case ErrorCategory::invalid_input: return MODELKEEP_INVALID_INPUT;
    case ErrorCategory::invalid_cell: return MODELKEEP_INVALID_CELL;
    case ErrorCategory::cancelled:
    case ErrorCategory::other: break;
  }
  return MODELKEEP_OTHER_ERROR;
}

}  // namespace

struct Call::Report : modelkeep_report {
  const char* keep(std::string_view text) { return texts.emplace_back(text).c_str(); }

  void warn(std::string_view message) {
    warning_list.push_back(keep(message));
    warnings = warning_list.data();
    warning_count = warning_list.size();
  }

  std::list<std::string> texts;
  std::vector<const char*> warning_list;
};

Call::Report& Call::report() {
  if (!report_) report_.reset(new Report{});
  return static_cast<Report&>(*report_);
}

WorkOptions Call::work(std::size_t threads) {
  WorkOptions options{.threads = threads};
  if (destination_ != nullptr) options.on_warning = [this](std::string_view text) { report().warn(text); };
  return options;
}

modelkeep_code Call::succeed() noexcept {
  if (destination_ != nullptr) *destination_ = report_.release();
  return MODELKEEP_OK;
}

modelkeep_code Call::fail() noexcept {
  try {
    throw;
  } catch (const InvalidCell& error) {
    return fail(MODELKEEP_INVALID_CELL, error.what(), error.row());
  } catch (const Error& error) {
    return fail(code_of(error.category()), error.what());
  } catch (const std::bad_alloc&) {
    return fail(MODELKEEP_OUT_OF_MEMORY, no_memory.error);
  } catch (const std::length_error&) {
    return fail(MODELKEEP_OUT_OF_MEMORY, no_memory.error);
  } catch (const std::exception& error) {
    return fail(MODELKEEP_OTHER_ERROR, error.what());
  } catch (...) {
    return fail(MODELKEEP_OTHER_ERROR, "an exception of an unknown type");
  }
}

modelkeep_code Call::fail(modelkeep_code code, const char* message, std::size_t row) noexcept {
  if (destination_ == nullptr) return code;
  try {
    Report& made = report();
    // The messages of modelkeep's own errors are printable already.
    made.error = code == MODELKEEP_OTHER_ERROR ? made.keep(printable(message)) : made.keep(message);
    made.row = row;
    *destination_ = report_.release();
    return code;
  } catch (const std::exception&) {
    *destination_ = &no_memory;
    return MODELKEEP_OUT_OF_MEMORY;
  }
}

}  // namespace modelkeep::c

const char* modelkeep_version() { return MODELKEEP_VERSION; }

void modelkeep_report_free(modelkeep_report* report) {
  if (report != &modelkeep::c::no_memory) delete static_cast<modelkeep::c::Call::Report*>(report);
}
