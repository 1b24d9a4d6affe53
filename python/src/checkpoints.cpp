// Binds Checkpoints for python/modelkeep/_checkpoints.py, which adds what is needed for threads, forks and
// exit.

#include "modelkeep/checkpoints.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "bindings.h"
#include "exclusive.h"
#include "modelkeep/error.h"
#include "text.h"
#include "values.h"

namespace modelkeep::python {
namespace {

using std::filesystem::path;
/// The optional is empty once the folder has been closed.
using Writer = Exclusive<std::optional<Checkpoints>>;

void construct_writer(Writer* self, const path& folder, std::size_t keep_last, std::size_t keep_best,
                      bool highest_is_best, std::size_t threads) {
  const CheckpointOptions options{.keep_last = keep_last,
                                  .keep_best = keep_best,
                                  .best = highest_is_best ? Best::highest : Best::lowest,
                                  .work = Call::options(threads)};
  new (self) Writer(without_gil([&] { return Checkpoints(folder, options); }));
}

template <class Work>
auto use_open(Writer& writer, const Work& work) {
  return writer.use([&](std::optional<Checkpoints>& checkpoints) {
    if (!checkpoints) throw InvalidInput("these checkpoints are closed");
    return work(*checkpoints);
  });
}

void save_state(Writer& writer, const Model& state, std::uint64_t step, std::optional<double> metric,
                bool wait) {
  use_open(writer, [&](Checkpoints& checkpoints) {
    wait ? checkpoints.save(state, step, metric) : checkpoints.save_async(state, step, metric);
  });
}

/// False if the pending save is still running. Python loops over this and runs its signal handlers in
/// between, where one that saves a last checkpoint finds the writer free.
bool wait_briefly(Writer& writer) {
  return use_open(writer, [](Checkpoints& checkpoints) {
    Call::cancel_instead_of_handling_signals();
    try {
      checkpoints.wait();
      return true;
    } catch (const Cancelled&) {
      return false;
    }
  });
}

/// Waits for a pending save however long it takes.
void close_writer(Writer& writer) {
  writer.use([](std::optional<Checkpoints>& checkpoints) { checkpoints.reset(); });
}

/// Paths cross as bytes. Making a pathlib.Path here would run Python code where gil.h cannot guard it.
nb::bytes path_bytes(const path& file) { return nb::bytes(file.c_str()); }

nb::list describe(const std::vector<CheckpointFile>& files) {
  nb::list list;
  for (const CheckpointFile& file : files) {
    list.append(nb::make_tuple(path_bytes(file.path), file.step, file.metric, to_str(file.problem)));
  }
  return list;
}

nb::object read_state(Writer& writer, bool best) {
  const std::optional<Checkpoint> found = use_open(
      writer, [&](Checkpoints& checkpoints) { return best ? checkpoints.best() : checkpoints.resume(); });
  if (!found) return nb::none();
  // Nothing else refers to this model, so the arrays of a user's own state can be handed over as writable.
  const nb::object state = found->state.kind() == "record" ? to_tree(found->state.fields(), Access::writable)
                                                           : nb::cast(found->state, nb::rv_policy::copy);
  return nb::make_tuple(state, found->step, found->metric, path_bytes(found->path), describe(found->skipped));
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  nb::class_<Writer>(module, "Checkpoints")
      .def("__init__", construct_writer)
      .def("save", save_state, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("wait_briefly", wait_briefly)
      .def("read", read_state)
      .def("close", close_writer);
  module.def("list_checkpoints", [](const path& folder, std::size_t threads) {
    return describe(without_gil([&] { return list_checkpoints(folder, Call::options(threads)); }));
  });
}

}  // namespace modelkeep::python
