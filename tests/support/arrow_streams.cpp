#include "support/arrow_streams.h"

#include <utility>

namespace modelkeep::testing {

template <class T>
void HandMadeStream::hand_out(const T& described, T* out) {
  *out = described;
  out->private_data = this;
  out->release = [](T* released) {
    --static_cast<HandMadeStream*>(released->private_data)->unreleased_;
    released->release = nullptr;
  };
  ++unreleased_;
}

void HandMadeStream::describe(const HandMadeArray& source, Level& level) {
  for (const std::vector<char>& buffer : source.buffers)
    level.buffers.push_back(buffer.empty() ? nullptr : buffer.data());
  level.schema.format = source.format.c_str();
  level.schema.name = "x";
  level.array.length = source.length;
  level.array.null_count = -1;
  level.array.offset = source.offset;
  level.array.n_buffers = std::ssize(level.buffers);
  level.array.buffers = level.buffers.data();
  if (source.dictionary.empty() && source.children.empty()) return;
  level.inner = std::make_unique<Level>();
  level.inner_schema = &level.inner->schema;
  level.inner_array = &level.inner->array;
  if (source.children.empty()) {
    describe(source.dictionary.front(), *level.inner);
    level.schema.dictionary = level.inner_schema;
    level.array.dictionary = level.inner_array;
  } else {
    describe(source.children.front(), *level.inner);
    level.schema.n_children = level.array.n_children = 1;
    level.schema.children = &level.inner_schema;
    level.array.children = &level.inner_array;
  }
}

HandMadeStream::HandMadeStream(HandMadeArray array, int chunks, int status)
    : source_(std::move(array)), chunks_(chunks), status_(status) {
  describe(source_, column_);
  ArrowArrayStream stream{};
  stream.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    auto* owner = static_cast<HandMadeStream*>(self->private_data);
    owner->hand_out(owner->column_.schema, out);
    return 0;
  };
  stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    auto* owner = static_cast<HandMadeStream*>(self->private_data);
    out->release = nullptr;
    if (owner->chunks_-- <= 0) return owner->status_;
    owner->hand_out(owner->column_.array, out);
    return 0;
  };
  stream.get_last_error = [](ArrowArrayStream* /*self*/) { return "the query was cut off"; };
  hand_out(stream, &stream_);
}

}  // namespace modelkeep::testing
