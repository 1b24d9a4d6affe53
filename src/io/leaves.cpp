#include "io/leaves.h"

#include <algorithm>

#include "core/work_scope.h"
#include "io/elements.h"

namespace modelkeep {
namespace {

void walk(std::string& path, const Value& value, LeafVisitor visit) {
  const auto descend = [&](std::string_view step, const Value& child) {
    const std::size_t length = path.size();
    walk((path += '.') += step, child, visit);
    path.resize(length);
  };
  if (value.type() == ValueType::record) {
    for (const Field& field : value.record()) descend(field.name, field.value);
  } else if (value.type() == ValueType::list) {
    for (std::size_t i = 0; i < value.list().size(); ++i) descend(std::to_string(i), value.list()[i]);
  } else if (value.type() == ValueType::tagged) {
    walk(path, value.tagged().value(), visit);
  } else {
    visit(path, value);
  }
}

}  // namespace

bool has_parts(const Value& value) {
  const ValueType type = value.type();
  return type == ValueType::tensor || type == ValueType::list || type == ValueType::record ||
         type == ValueType::tagged;
}

void for_each_leaf(const Record& fields, LeafVisitor visit) {
  for (const Field& field : fields) {
    std::string path = field.name;
    walk(path, field.value, visit);
  }
}

ElementProgress::ElementProgress(const Record& fields) {
  for_each_leaf(fields, [&](const std::string& /*path*/, const Value& leaf) {
    if (leaf.type() == ValueType::tensor) total_ += as_real(leaf.tensor()).size();
  });
}

void ElementProgress::advance(std::uint64_t elements) {
  constexpr std::uint64_t step = 1U << 16U;
  done_ += elements;
  if (done_ < next_report_) return;
  next_report_ = std::min(done_ + step, total_);
  report_progress(done_, total_);
}

}  // namespace modelkeep
